"""Which columns are protected, by their names. These audit the model, and feed it only if a person says so."""

import re
import unicodedata
from dataclasses import replace

from threshold_core.domain.load import Column
from threshold_core.sources.read.text_table import key_of

_PLACE = "(place|country|city|town|state|province)"

# Matched against the words of a header, so that `age` does not catch `average` or `page_views`. The first match counts.
_TOPICS = {
    "gender": r"gender\w*|sex[eo]?|sesso|geschlecht|genero|sexual\w*|(is)?(fe)?male|pronouns?|lgb\w*|transgender",
    "nationality": rf"na[tc]ionalit\w*|citizen\w*|country|international|domicile\w*|visa|(im)?migra\w*|refugee|asylum"
    rf"|{_PLACE} ?(of)? ?birth|birth ?{_PLACE}|(first|home|native) language|mother tongue",
    "age": r"age[ds]?|age(band|group|range|at)\w*|mature|dob|yob|\w*birth\w*|born",
    "ethnicity": r"ethnic\w*|race|racial|hispanic|latin[oax]|indigenous|aboriginal|minority|bame|caste",
    "religion": r"religio\w*|faith",
    "marital status": r"marital\w*|married|divorce\w*|widow\w*",
    "relationships": r"relationships?|romantic|dating|spouse|partner|famrel|pstatus|estrange\w*|bereave\w*|abuse",
    "disability": r"disab\w*|handicap\w*|impair\w*|dyslex\w*|adhd|autis\w*|neurodiver\w*",
    "special needs": r"special \w* ?needs?|specialneeds?|sen|iep|ehcp",
    "health": r"\w*health\w*|medical\w*|medicat\w*|illness\w*|sick\w*|disease\w*|diagnos[ei]s|mental\w*|depress\w*"
    r"|anxi\w*|stress\w*|suicid\w*|self ?harm|well ?being|pregnan\w*|[mp]aternity|hospital(i[sz]\w*)?|bmi|hiv",
    "counselling": r"counsel\w*|therap\w*|psychiatr\w*|psychologi(st|cal)\w*|safeguard\w*",
    "alcohol and drugs": r"alcohol\w*|[dw]alc|drink\w*|drugs?|substance\w*|smok\w*|addict\w*|gambl\w*",
    "care": r"care|carers?|caring|care(leaver|giv|experience)\w*|childcare|foster\w*|looked after|orphan\w*|guardian",
    "criminal record": r"crim(e|es|inal\w*)|convict\w*|offen[cds]\w*|arrest\w*|prison\w*|incarcerat\w*|felon\w*|police"
    r"|parole",
    "region": r"regions?|post ?code|postal|zip|zipcode",
    "deprivation": r"depriv\w*|[sw]?imd\w*|polar|socio\w*|ses|pell|free (school |college )?meals?|fsm|homeless\w*"
    r"|bursar(y|ies)",
}


def words_of(header: str) -> str:
    plain = unicodedata.normalize("NFKD", header).encode("ascii", "ignore").decode()
    split = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", plain)
    return key_of(split).replace("_", " ")


def topic_of(header: str, key: str) -> str:
    """What a column is about, if that is protected. Header and key differ where the column is mapped."""
    names = f"{words_of(header)}, {words_of(key)}"
    return next((topic for topic, pattern in _TOPICS.items() if re.search(rf"\b({pattern})\b", names)), "")


def guarded(column: Column) -> Column:
    """A stored column under today's topics, which hold for loads that were made before they were listed."""
    topic = column.protected or topic_of(column.name, column.key)
    if topic and column.feeds and not column.named:
        return replace(column, protected=topic, feeds=False, why_not="protected")
    return replace(column, protected=topic)
