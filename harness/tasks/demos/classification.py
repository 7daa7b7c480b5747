"""Synthetic Azerbaijani headlines on four topics, with Turkish pairs."""

import random
from itertools import product

# Each entry is Azerbaijani/Turkish. A topic has subjects, then what they did.
_TOPICS = {
    "sport": (
        "milli komanda/millî takım, futbolçular/futbolcular, gənc idmançı/genç sporcu, "
        "baş məşqçi/teknik direktör, güləşçilər/güreşçiler",
        "oyunu qazandı/maçı kazandı, finala çıxdı/finale çıktı, medal aldı/madalya aldı, "
        "məşqə başladı/antrenmana başladı, kuboku qaldırdı/kupayı kaldırdı",
    ),
    "economy": (
        "mərkəzi bank/merkez bankası, böyük şirkət/büyük şirket, sahibkarlar/girişimciler, "
        "maliyyə nazirliyi/maliye bakanlığı, fermerlər/çiftçiler",
        "qiymətləri artırdı/fiyatları artırdı, büdcəni açıqladı/bütçeyi açıkladı, kredit aldı/kredi aldı, "
        "borcunu ödədi/borcunu ödedi, ixraca başladı/ihracata başladı",
    ),
    "culture": (
        "məşhur rəssam/ünlü ressam, gənc yazıçı/genç yazar, dövlət teatrı/devlet tiyatrosu, "
        "musiqiçilər/müzisyenler, rejissor/yönetmen",
        "sərgi açdı/sergi açtı, konsert verdi/konser verdi, yeni əsərini tanıtdı/yeni eserini tanıttı, "
        "festivala qatıldı/festivale katıldı, film çəkdi/film çekti",
    ),
    "weather": (
        "güclü külək/şiddetli rüzgâr, leysan yağış/sağanak yağmur, sıx duman/yoğun sis, "
        "soyuq hava/soğuk hava, qar fırtınası/kar fırtınası",
        "yolları bağladı/yolları kapattı, bütün gün davam etdi/bütün gün devam etti, "
        "həyatı çətinləşdirdi/hayatı zorlaştırdı, uçuşları gecikdirdi/uçuşları geciktirdi, "
        "zəifləməyə başladı/zayıflamaya başladı",
    ),
}
_TIMES = "/, dünən/dün, bu gün/bugün, bu həftə/bu hafta, keçən ay/geçen ay"
_PLACES = "/, Bakıda/Bakü'de, Gəncədə/Gence'de, paytaxtda/başkentte, şəhərdə/şehirde"
_LABELLED_ROWS = {"test": 100, "dev": 40, "train": 80}
_PAIRS = 600
_CORPUS = 'file = "{}.tsv"\naz = "text"\nlabel = "topic"'
_TASK = f"""\
# Synthetic sentences from a toy grammar. Scores on them say nothing about quality.
name = "demo-topics"
kind = "classification"
source = "az"
related = "tr"

[[train]]
{_CORPUS.format("train")}

[[train]]
az = "pairs.az"
tr = "pairs.tr"

[[dev]]
{_CORPUS.format("dev")}

[test.synthetic]
{_CORPUS.format("test")}

[systems]
classifier = {{ pretrained = SMALL }}
cl-nbt = {{ pretrained = SMALL, pivot_options.max_steps = 300 }}
direct-noise = {{ pretrained = SMALL, pivot_options.max_steps = 300 }}
round-trip = {{ pretrained = SMALL, pivot_options.max_steps = 300 }}
""".replace("SMALL", '"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"')


def files() -> dict[str, str]:
    rows = [
        (_sentence(parts, 0), _sentence(parts, 1), topic)
        for topic, (subjects, deeds) in _TOPICS.items()
        for parts in product(*(entries.split(", ") for entries in (subjects, _TIMES, _PLACES, deeds)))
    ]
    random.Random(0).shuffle(rows)
    texts = {"demo-topics.toml": _TASK}
    for part, size in _LABELLED_ROWS.items():
        taken, rows = rows[:size], rows[size:]
        texts[f"{part}.tsv"] = "text\ttopic\n" + "".join(f"{az}\t{topic}\n" for az, _, topic in taken)
    for side, language in enumerate(("az", "tr")):
        texts[f"pairs.{language}"] = "".join(f"{row[side]}\n" for row in rows[:_PAIRS])
    return texts


def _sentence(parts: tuple[str, ...], side: int) -> str:
    text = " ".join(filter(None, (part.split("/")[side] for part in parts)))
    return text[0].upper() + text[1:]
