"""Lists of short English words and HTML tag names, and their lookup."""

import numpy as np

from postagger.containers.array_types import Bytes
from postagger.containers.hash_table import build_hash_table, find_index
from postagger.runtime.jit import inline_kernel, internal_kernel

# Word flags. The lowest three bits are the index at which a fused word such as cannot is split.
SPLIT_INDEX = 7
TITLE = 8  # keeps its period, which never ends a sentence
ABBREVIATION = 16  # keeps its period, which may end a sentence
AMBIGUOUS = 32  # an abbreviation if it is capitalized and the sentence continues
NUMBERING = 64  # an abbreviation before a number
PREFIX = 128  # keeps the hyphen after it
UNIT = 256  # is split from the number before it
CLITIC = 512  # after an apostrophe
SENTENCE_STARTER = 1024  # if capitalized, starts a sentence and is not part of a name
CLIPPED = 2048  # keeps the apostrophe before it
SCHEME = 4096  # starts a URL with no slashes after its colon
CITATION = 8192  # an abbreviation within a legal citation
INLINE_TAG = 16384
BLOCK_TAG = 32768
TOP_LEVEL_DOMAIN = 65536
EXTENSION = 1 << 17  # keeps the period before it, as in .pdf and Amazon.Com
POSSESSIVE = 1 << 18  # is a fused word only before a PREDICATE_STARTER
PREDICATE_STARTER = 1 << 19  # often follows "it's", and hardly ever a possessive

_WORD_LISTS = {
    TITLE: """mr mrs ms mx dr drs prof messrs mme mlle lt sgt capt cpl pvt cmdr adm maj brig gov
        pres supt atty asst insp mt vs cf viz attn approx esp incl""",
    ABBREVIATION: """etc inc ltd corp co bros jr sr esq st ave blvd rd hwy dept univ assn govt
        jan feb apr jul aug sep sept oct nov dec tue tues thu thur thurs fri ft lb lbs oz tsp tbsp
        yrs hrs pp eg ie ph al ibid misc vol vols ext ps pps ariz calif colo conn fla kan mich
        minn neb nev okla tenn tex wis wyo""",
    AMBIGUOUS: """mon wed sat sun mar jun ill mass miss wash ore pa la ga va md mo ky ala ark
        del ind ed eds""",
    TITLE | AMBIGUOUS: "gen col rev sen rep reps hon fr",
    NUMBERING: "no nos fig figs sec art ch chap para op eq ref tel fax apt ste ca est pt min max",
    PREFIX: """e non pre anti mid re post co over pro multi ex sub semi neo psycho socio counter
        intra inter un mis de bi tri ultra pseudo quasi macro micro eco geo bio cross vice arch""",
    UNIT: """am pm k m b bn mm cm km ft mi kg mg ml lb lbs oz hz khz mhz ghz kb mb gb tb mph kw mw
        x f c p h hr hrs min mins minutes hours day days week weeks month months yr yrs year years
        percent""",
    ABBREVIATION | CITATION: """civ crim evid supp cir proc regs cong sess bankr rptr ct cl jur
        rul prac stats""",
    CITATION: """fed app ann stat reg cal bus pub rev gen com comp const amend dist admin super sup
        pen lab ins fam prob rem res exec rec doc ed ch no op am so mass ill wash pa""",
    INLINE_TAG: "a b i u em strong span small sub sup code font",
    BLOCK_TAG: "br hr p div li ul ol tr td th h1 h2 h3 h4 h5 h6 pre table title",
    TOP_LEVEL_DOMAIN: """com org net edu gov int info io eu uk de fr es it nl pl pt br ru cz ch at
        be se dk fi cn jp kr il tr ua gr hu ro vn""",
    EXTENSION: "com org edu gov doc docx xls xlsx ppt pdf txt csv htm html xml jpg gif png exe",
    POSSESSIVE: "its your",
    PREDICATE_STARTER: """a an the my our his their this that not never always been gonna too
        because probably nothing no like at from to with ok okay""",
    SCHEME: "mailto",
    CLITIC: "s m d re ve ll",
    CLIPPED: "em til cause tis twas bout",
    SENTENCE_STARTER: """the a an this that these those there here he she it we they you i
        his her its our their my your but and or so yet however then now if when while as after
        before although because in on at for with by to from what why how who where is are was
        were do does did can will please thanks not no all some many most both each one also""",
}
_FUSED = """can|not gon|na wan|na got|ta out|ta do|nt does|nt did|nt ca|nt wo|nt is|nt are|nt was|nt
    were|nt has|nt have|nt had|nt could|nt would|nt should|nt ai|nt i|m i|ve you|re you|ve they|re
    they|ve that|s there|s what|s he|s she|s here|s who|s it|ll you|ll they|ll it|s you|r a|lot
    at|least in|fact"""

_MAX_WORD_BYTES = 8


def _collect_flags() -> dict[int, int]:
    entries = [(word, flag) for flag, words in _WORD_LISTS.items() for word in words.split()]
    entries += [(word.replace("|", ""), word.index("|")) for word in _FUSED.split()]
    flags: dict[int, int] = {}
    for word, flag in entries:
        key = int.from_bytes(word.encode())
        flags[key] = flags.get(key, 0) | flag
    return flags


def _build_fused_filter() -> Bytes:
    """Return a table that is 1 at the (length, first letter, last letter) of each fused word."""
    signatures = np.zeros((_MAX_WORD_BYTES + 1, 32, 32), np.uint8)
    for word in _FUSED.replace("|", "").encode().split():
        signatures[len(word), word[0] & 31, word[-1] & 31] = 1
    return signatures


_FUSED_FILTER = _build_fused_filter()
_ENTRIES = _collect_flags()
_TABLE = build_hash_table(np.array(list(_ENTRIES), np.int64))
_FLAGS = np.array([*_ENTRIES.values(), 0], np.int64)  # the last item is for ABSENT, which is -1


@inline_kernel
def may_be_fused(data: Bytes, start: int, end: int) -> bool:
    """Prefilter a word of ASCII letters, faster than `get_word_flags` would."""
    length = min(end - start, _MAX_WORD_BYTES)
    return bool(_FUSED_FILTER[length, data[start] & 31, data[end - 1] & 31] != 0)


@internal_kernel
def get_word_flags(data: Bytes, start: int, end: int) -> int:
    """Return the flags of the word `data[start:end]`, ignoring case."""
    if end - start > _MAX_WORD_BYTES:
        return 0
    key = np.int64(0)
    for offset in range(start, end):
        key = (key << 8) | np.int64(data[offset]) | 0x20
    return _FLAGS[find_index(_TABLE, key)]
