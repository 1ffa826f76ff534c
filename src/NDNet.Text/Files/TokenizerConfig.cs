using System.Text.Json;
using System.Text.Json.Nodes;

namespace NDNet.Text;

/// <summary>Applies a folder's tokenizer_config.json to its tokenizer, as transformers does and the tokenizers library does not.</summary>
internal static class TokenizerConfig
{
    private static readonly string[] SpecialTokens =
        ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

    private static readonly (string Setting, string Option)[] BertOptions =
        [("do_lower_case", "lowercase"), ("strip_accents", "strip_accents"), ("tokenize_chinese_chars", "handle_chinese_chars")];

    /// <param name="folder">A model's.</param>
    /// <param name="lowercases">Whether texts are to be lowercased, whatever the tokenizer's own files say.</param>
    public static (Tokenizer Tokenizer, TextSettings Settings) Load(string folder, bool lowercases)
    {
        Tokenizer plain = Tokenizer.Load(folder);
        string template = Path.Join(folder, "chat_template.jinja");
        var (tokenizer, settings) = TokenizerFiles.ReadSettings(Path.Join(folder, BertSettings.FileName), config =>
        {
            config.SkipTheRest();
            Tokenizer configured = Configure(plain, config, lowercases);
            return (configured, SettingsOf(configured, config));
        });
        return (tokenizer, File.Exists(template) ? settings with { ChatTemplate = TokenizerFiles.ReadText(template) } : settings);
    }

    private static Tokenizer Configure(Tokenizer tokenizer, Component config, bool lowercases)
    {
        config.Supports("split_special_tokens", !config.Flag("split_special_tokens"));
        JsonObject file = JsonNode.Parse(tokenizer.Json)!.AsObject();
        bool hasChanged = AddTokens(file, tokenizer, config);

        // The classes that belong to no model take tokenizer.json as it is.
        string? kind = config.Text("tokenizer_class")?.Replace("Fast", "", StringComparison.Ordinal);
        if (kind is not ("PreTrainedTokenizer" or "TokenizersBackend"))
        {
            hasChanged |= SetBertOptions(file, config);
            hasChanged |= SetPrefixSpace(file, config);
        }

        if (kind == "LlamaTokenizer")
        {
            RequireSameEnds(tokenizer, config);
        }

        if (lowercases)
        {
            JsonNode?[] steps = [new JsonObject { ["type"] = "Lowercase" }, file["normalizer"]?.DeepClone()];
            file["normalizer"] = new JsonObject { ["type"] = "Sequence", ["normalizers"] = new JsonArray([.. steps.OfType<JsonNode>()]) };
        }

        return hasChanged || lowercases ? Tokenizer.FromJson(file.ToJsonString()) : tokenizer;
    }

    /// <summary>Adds the listed tokens that tokenizer.json lacks, and makes special those of its vocabulary that have a role.</summary>
    private static bool AddTokens(JsonObject file, Tokenizer tokenizer, Component config)
    {
        IEnumerable<JsonNode> listed = config.Find("added_tokens_decoder")?.EnumerateObject().Select(BertSettings.AddedToken) ?? [];
        IEnumerable<JsonNode> named = SpecialTokens.Select(role => TokenOf(config, role)).OfType<string>()
            .Where(token => tokenizer.IdOf(token) is not null)
            .Select(token => new JsonObject { ["id"] = tokenizer.IdOf(token), ["content"] = token, ["special"] = true });
        JsonNode[] missing = [.. listed.OrderBy(token => (int)token["id"]!).Concat(named)
            .DistinctBy(ContentOf).Where(token => tokenizer.AddedIdOf(ContentOf(token)) is null)];
        JsonArray added = (file["added_tokens"] ??= new JsonArray()).AsArray();
        Array.ForEach(missing, added.Add);
        return missing is not [];

        static string ContentOf(JsonNode token) => (string?)token["content"] ?? throw Errors.File($"An added token lacks 'content'.");
    }

    private static bool SetBertOptions(JsonObject file, Component config)
    {
        bool hasChanged = false;
        foreach (var (setting, option) in BertOptions)
        {
            if (file["normalizer"] is { } normalizer && TypeOf(normalizer) == "BertNormalizer" && config.Find(setting) is { } value)
            {
                hasChanged |= Set(normalizer, option, value.GetBoolean());
            }
        }

        return hasChanged;
    }

    private static bool SetPrefixSpace(JsonObject file, Component config)
    {
        if (config.Find("add_prefix_space")?.GetBoolean() is not { } addsSpace)
        {
            return false;
        }

        JsonNode[] steps = [.. StepsOf(file["normalizer"], "normalizers"), .. StepsOf(file["pre_tokenizer"], "pretokenizers")];
        if (Array.Find(steps, step => TypeOf(step) == "ByteLevel") is { } byteLevel)
        {
            return Set(byteLevel, "add_prefix_space", addsSpace);
        }

        // For SentencePiece, transformers would build other stages, and each of its versions builds different ones.
        bool[] prepends = [.. steps.Where(step => TypeOf(step) is "Prepend" or "Metaspace")
            .Select(step => (string?)step["prepend_scheme"] != "never" && (bool?)step["add_prefix_space"] != false)];
        RequireAgreement("add_prefix_space", prepends is [] || prepends.Contains(addsSpace));
        return false;
    }

    /// <summary>Where these settings and tokenizer.json disagree, transformers 4 follows the former and 5 the latter.</summary>
    private static void RequireSameEnds(Tokenizer tokenizer, Component config)
    {
        int[] ids = tokenizer.Encode("a");
        foreach (var (role, place) in new[] { ("bos_token", Index.Start), ("eos_token", ^1) })
        {
            if (config.Find($"add_{role}") is { } wanted && TokenOf(config, role) is { } token && ids is not [])
            {
                RequireAgreement($"add_{role}", wanted.GetBoolean() == (ids[place] == tokenizer.IdOf(token)));
            }
        }
    }

    private static void RequireAgreement(string setting, bool agrees) => Expect(
        agrees, $"Its {setting} contradicts tokenizer.json, so the ids are ambiguous. Remove it, or save the tokenizer again.");

    private static TextSettings SettingsOf(Tokenizer tokenizer, Component config)
    {
        config.Supports("truncation_side", config.Text("truncation_side") is null or "left" or "right");
        TextSettings usual = TextSettings.For(tokenizer);
        return usual with
        {
            // A tokenizer that knows of no limit gives 10^30.
            MaxLength = config.Find("model_max_length")?.GetDouble() is >= 1 and <= int.MaxValue and var length ? (int)length : null,
            KeepsEnd = config.Text("truncation_side") == "left",
            PadId = IdOf("pad_token") ?? usual.PadId,
            EndIds = IdOf("eos_token") is { } end ? [end] : [],
            StartToken = TokenOf(config, "bos_token"),
            ChatTemplate = config.Find("chat_template") is { ValueKind: JsonValueKind.Array } templates
                ? templates.EnumerateArray().Select(template => Component.Read(template, "chat template", NamedTemplate))
                    .FirstOrDefault(template => template.Name == "default").Source
                : config.Text("chat_template"),
        };

        int? IdOf(string role) => TokenOf(config, role) is { } token ? tokenizer.IdOf(token) : null;

        static (string Name, string Source) NamedTemplate(Component entry) => (entry.RequiredText("name"), entry.RequiredText("template"));
    }

    private static string? TokenOf(Component config, string role) => BertSettings.Content(config.Find(role));

    private static string? TypeOf(JsonNode step) => (string?)step["type"];

    private static IEnumerable<JsonNode> StepsOf(JsonNode? stage, string list) =>
        stage is null ? [] : stage[list]?.AsArray().SelectMany(step => StepsOf(step, list)) ?? [stage];

    /// <summary>Returns whether that changes the option.</summary>
    private static bool Set(JsonNode step, string option, bool value)
    {
        bool differs = (bool?)step[option] != value;
        step[option] = value;
        return differs;
    }
}
