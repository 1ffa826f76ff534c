"""Small Hugging Face tokenizers, trained here, with the pipeline of each family of models."""

import functools
import io
import json

import sentencepiece
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers as norm,
    pre_tokenizers as pre,
    processors,
    trainers,
)

CORPUS = [
    "The sun sets over the sea, and it's late; we'll see that they've left. I'm here, don't go!",
    "Le café est très chaud. Über die Straße läuft ein Bär. İstanbul'da ΟΔΟΣ, привет мир",
    "今天天气很好。東京は晴れです。한국어 문장입니다 नमस्ते दुनिया",
    "Smile 😀😀 and wave 👋🏽, 𝒜𝒷 𠀀𠀁 1234567 + 1000000 = 2234567 ... 000 00000 aaaa aaaaaaa",
    "def f(x):\n\n    return x\t# two  spaces,   three\r\n        eight",
] * 3
SPECIALS = ["[CLS]", "[MASK]", "<s>", "</s>", "<mask>", "<unk>", "<|endoftext|>", "<|im_start|>"]

_LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
_MASK = AddedToken("<mask>", lstrip=True, normalized=False)


def _assemble(model, **stages):
    tokenizer = Tokenizer(model)
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    return tokenizer


def _train(tokenizer, trainer, **options):
    tokenizer.train_from_iterator(CORPUS, trainer(show_progress=False, **options))
    return tokenizer


def _template(tokenizer, single, pair, *specials):
    ids = [(token, tokenizer.token_to_id(token)) for token in specials]
    return processors.TemplateProcessing(single=single, pair=pair, special_tokens=ids)


def _edit(tokenizer, change):
    file = json.loads(tokenizer.to_str())
    change(file)
    return Tokenizer.from_str(json.dumps(file))


def _bert(lowercase):
    tokenizer = _assemble(
        models.WordPiece(unk_token="[UNK]"),
        normalizer=norm.BertNormalizer(lowercase=lowercase),
        pre_tokenizer=pre.BertPreTokenizer(),
        decoder=decoders.WordPiece(),
    )
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    _train(tokenizer, trainers.WordPieceTrainer, vocab_size=300, special_tokens=specials)
    single = "[CLS] $A [SEP]"
    tokenizer.post_processor = _template(
        tokenizer, single, f"{single} $B:1 [SEP]:1", *specials[2:4]
    )
    return tokenizer


def _cased_bert():
    tokenizer = _bert(lowercase=False)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_tokens(["over the", "天气"])
    return tokenizer


def _byte_level(specials, **stages):
    stages = {"pre_tokenizer": pre.ByteLevel(add_prefix_space=False), **stages}
    tokenizer = _assemble(models.BPE(), decoder=decoders.ByteLevel(), **stages)
    alphabet = pre.ByteLevel.alphabet()
    options = {"vocab_size": 480, "special_tokens": specials, "initial_alphabet": alphabet}
    return _train(tokenizer, trainers.BpeTrainer, **options)


def _gpt2():
    return _byte_level(["<|endoftext|>"], post_processor=processors.ByteLevel())


def _roberta():
    tokenizer = _byte_level(
        _ROBERTA_SPECIALS,
        pre_tokenizer=pre.ByteLevel(add_prefix_space=True),
        post_processor=processors.RobertaProcessing(("</s>", 2), ("<s>", 0)),
    )
    tokenizer.add_special_tokens([_MASK, AddedToken("[MASK]", rstrip=True)])
    return tokenizer


def _split_bytes(words):
    spell = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre.Sequence([pre.Split(Regex(words), "isolated"), spell])


def _llama3():
    def ignore_merges(file):
        # The later tokens are then reached only as whole words.
        file["model"].update(ignore_merges=True, merges=file["model"]["merges"][:100])

    tokenizer = _edit(_byte_level([], pre_tokenizer=_split_bytes(_LLAMA3_WORDS)), ignore_merges)
    tokenizer.add_special_tokens(["<s>", "<|endoftext|>"])
    template = _template(tokenizer, "<s> $A", "<s> $A <s>:1 $B:1", "<s>")
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def _qwen2():
    words = _split_bytes(_LLAMA3_WORDS.replace("{1,3}", ""))
    tokenizer = _byte_level([], normalizer=norm.NFC(), pre_tokenizer=words)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>"])
    tokenizer.add_tokens([AddedToken("très chaud", normalized=False)])
    return tokenizer


def _llama2(legacy):
    def fall_back_to_bytes(file):
        vocab = file["model"]["vocab"]
        vocab.update({f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)})
        file["model"].update(byte_fallback=True, merges=[*map(" ".join, file["model"]["merges"])])

    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer = _assemble(
        models.BPE(unk_token="<unk>", fuse_unk=True),
        pre_tokenizer=pre.Metaspace(prepend_scheme="first", split=False),
        decoder=decoders.Sequence([*steps, decoders.Strip(" ", left=1)]),
    )
    specials = ["<unk>", "<s>", "</s>"]
    _train(tokenizer, trainers.BpeTrainer, vocab_size=260, special_tokens=specials)
    tokenizer.post_processor = _template(tokenizer, "<s> $A", "<s> $A <s>:1 $B:1", "<s>")
    if legacy:
        tokenizer.pre_tokenizer = None
        tokenizer.normalizer = norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")])
        tokenizer.add_tokens([AddedToken("<mask>", normalized=True)])
    return _edit(tokenizer, fall_back_to_bytes)


@functools.cache
def _sentencepiece():
    """A vocabulary with its scores, and the charsmap."""
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS), model_writer=written, vocab_size=180,
        hard_vocab_limit=False, num_threads=1, minloglevel=2,
    )  # fmt: skip
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(written.getvalue())
    pieces = [(piece.piece, piece.score) for piece in model.pieces]
    return pieces, model.normalizer_spec.precompiled_charsmap


def _xlm_roberta(splits_first):
    pieces, charsmap = _sentencepiece()
    steps = [norm.Precompiled(charsmap), norm.Strip(left=False), norm.Replace(Regex(" {2,}"), "▁")]
    tokenizer = _assemble(
        models.Unigram([(token, 0.0) for token in _ROBERTA_SPECIALS] + pieces[3:], unk_id=3),
        normalizer=steps[0] if splits_first else norm.Sequence(steps),
        pre_tokenizer=pre.Sequence([pre.WhitespaceSplit()] * splits_first + [pre.Metaspace()]),
        decoder=decoders.Metaspace(),
    )
    tokenizer.add_special_tokens([*_ROBERTA_SPECIALS, _MASK])
    single = "<s> $A </s>"
    tokenizer.post_processor = _template(tokenizer, single, f"{single} </s> $B </s>", "<s>", "</s>")
    return tokenizer


def _other_bpe(unknown):
    """What no family above uses: no decoder, no byte fallback, and the remaining stages."""
    tokenizer = _assemble(
        models.BPE(unk_token="<unk>", fuse_unk=True) if unknown else models.BPE(),
        normalizer=norm.Sequence([norm.NFKD(), norm.StripAccents(), norm.Lowercase()]),
        pre_tokenizer=pre.Sequence(
            [pre.Split(Regex(r"[^\r\n]+"), "removed", invert=True), pre.Digits(True)]
        ),
    )
    return _train(tokenizer, trainers.BpeTrainer, vocab_size=260, special_tokens=["<unk>"])


def _unigram_with_bytes():
    pieces = _sentencepiece()[0] + [(f"<0x{byte:02X}>", 0.0) for byte in range(0xF0)]
    return _assemble(
        models.Unigram(pieces, unk_id=0, byte_fallback=True),
        normalizer=norm.NFKC(),
        pre_tokenizer=pre.Metaspace(prepend_scheme="never"),
        decoder=decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()]),
    )


FAMILIES = {
    "bert": functools.partial(_bert, lowercase=True),
    "cased-bert": _cased_bert,
    "gpt2": _gpt2,
    "roberta": _roberta,
    "llama2": functools.partial(_llama2, legacy=False),
    "legacy-llama2": functools.partial(_llama2, legacy=True),
    "llama3": _llama3,
    "qwen2": _qwen2,
    "xlm-roberta": functools.partial(_xlm_roberta, splits_first=False),
    "older-xlm-roberta": functools.partial(_xlm_roberta, splits_first=True),
    "bpe-with-unknown": functools.partial(_other_bpe, unknown=True),
    "bpe-without-unknown": functools.partial(_other_bpe, unknown=False),
    "unigram-with-bytes": _unigram_with_bytes,
}


@functools.cache
def trained(family):
    """The text of the family's tokenizer.json."""
    return FAMILIES[family]().to_str()
