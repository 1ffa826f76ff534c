using System.Text.Json;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>The post-processor: where special tokens go around one text or a pair, and each token's type.</summary>
internal sealed class Template
{
    public static readonly Template Plain = new([Slot.Text(0, type: 0)], [Slot.Text(0, type: 0), Slot.Text(1, type: 1)]);

    private readonly Slot[] _single;
    private readonly Slot[] _pair;

    private Template(Slot[] single, Slot[] pair)
    {
        _single = single;
        _pair = pair;
    }

    public static Template Read(Component processor)
    {
        switch (processor.Type)
        {
            case "Sequence":
                Template[] steps = [.. processor.Parts("processors", "post-processor", Read).Where(step => step != Plain)];
                Expect(steps.Length <= 1, $"A Sequence of post-processors of which several add tokens is not supported.");
                return steps.SingleOrDefault(Plain);
            case "ByteLevel":
                processor.Skip("add_prefix_space", "trim_offsets", "use_regex");
                return Plain;
            case "BertProcessing" or "RobertaProcessing":
                processor.Skip("add_prefix_space", "trim_offsets");
                int first = processor.Get("cls")[1].GetInt32(), separator = processor.Get("sep")[1].GetInt32();
                Slot[] single = [Slot.Special([first], type: 0), Slot.Text(0, type: 0), Slot.Special([separator], type: 0)];
                return new(single, processor.Type == "BertProcessing"
                    ? [.. single, Slot.Text(1, type: 1), Slot.Special([separator], type: 1)]
                    : [.. single, single[^1], Slot.Text(1, type: 0), single[^1]]);
            case "TemplateProcessing":
                return new(Slots(processor, "single", texts: 1), Slots(processor, "pair", texts: 2));
            default:
                throw processor.Unsupported();
        }
    }

    /// <summary>Joins one or two texts' ids. To fit a length, the longer text loses its end first, or else its start.</summary>
    public (int[] Ids, int[] TypeIds) Apply(List<int>[] texts, int? maxLength, bool addSpecialTokens, bool keepsEnd = false)
    {
        Slot[] slots = Array.FindAll(texts.Length == 1 ? _single : _pair, slot => addSpecialTokens || slot.TextIndex is not null);
        int[] lengths = Array.ConvertAll(texts, text => text.Count);
        if (maxLength is { } limit)
        {
            int special = slots.Sum(slot => slot.Ids.Length);
            int copies = slots.Count(slot => slot.TextIndex is not null);
            Require(limit >= special, $"The maximum length must be at least {special}, the number of special tokens, got {limit}.");
            Require(copies == texts.Length, $"Truncating is not supported for a template that repeats a text.");
            lengths = Truncate(lengths, limit - special);
        }

        List<int> ids = [], types = [];
        foreach (Slot slot in slots)
        {
            ids.AddRange(slot.TextIndex is { } index ? texts[index].Take(keepsEnd ? ^lengths[index].. : ..lengths[index]) : slot.Ids);
            types.AddRange(Enumerable.Repeat(slot.Type, ids.Count - types.Count));
        }

        return ([.. ids], [.. types]);
    }

    private static int[] Truncate(int[] lengths, int room)
    {
        if (lengths is not [var first, var second])
        {
            return [Math.Min(lengths[0], room)];
        }

        int shorter = Math.Min(Math.Min(first, second), room / 2);
        int longer = Math.Min(Math.Max(first, second), room - shorter);
        return first > second ? [longer, shorter] : [shorter, longer];
    }

    private static Slot[] Slots(Component processor, string name, int texts)
    {
        JsonElement specials = processor.Get("special_tokens");
        Slot[] slots = processor.Parts(name, "template", item =>
            item.Part("Sequence", "template's text", TextSlot) ?? Component.Read(item.Get("SpecialToken"), "template's token", TokenSlot));
        processor.Supports(name, slots.Select(slot => slot.TextIndex).OfType<int>().ToHashSet().SetEquals(Enumerable.Range(0, texts)));
        return slots;

        static Slot TextSlot(Component text)
        {
            text.Supports("id", text.Text("id") is "A" or "B");
            return Slot.Text(text.Text("id") == "A" ? 0 : 1, text.Get("type_id").GetInt32());
        }

        Slot TokenSlot(Component token)
        {
            string id = token.RequiredText("id");
            Expect(specials.TryGetProperty(id, out JsonElement special), $"The template's special_tokens lack {Names.Quote(id)}.");
            return Slot.Special(Component.Read(special, "template's token", IdsOf), token.Get("type_id").GetInt32());
        }

        static int[] IdsOf(Component special)
        {
            special.Skip("id", "tokens");
            return [.. special.Get("ids").EnumerateArray().Select(id => id.GetInt32())];
        }
    }

    private sealed record Slot(int? TextIndex, int[] Ids, int Type)
    {
        public static Slot Text(int index, int type) => new(index, [], type);

        public static Slot Special(int[] ids, int type) => new(null, ids, type);
    }
}
