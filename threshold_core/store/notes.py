"""Blots an erased learner out of what was written about others."""

import re

from threshold_core.store.database import Database, Row

DISTINCTIVE = 5  # characters of an id or a phone number

_NOTES = {
    "reviews": ("review_id", "reviews join flags using (flag_id)"),
    "opt_outs": ("opt_out_id", "opt_outs"),
    "opt_out_lifts": ("lift_id", "opt_out_lifts"),
}


def _patterns(learner: Row, *, with_name: bool) -> list[str]:
    """14 is far more often a date than a learner, and Will a verb: such words count only where they must be a name."""
    learner_id, name = learner["learner_id"], learner["name"] or ""
    found = [re.escape(learner[key]) for key in ("email", "phone") if len(learner[key] or "") >= DISTINCTIVE]
    if len(learner_id) >= DISTINCTIVE and not learner_id.isalpha():
        found.append(re.escape(learner_id))
    elif learner_id.isalpha():
        found.append(rf"(?:id|user(?:name)?|login)[ .:#]+{re.escape(learner_id)}")
    else:
        found.append(rf"(?:id|learner|student|user|no)[ .:#]*{re.escape(learner_id)}")
    if with_name and " " in name:
        found.insert(0, r"\s+".join(map(re.escape, name.split())))
    elif with_name and name:
        spellings = "|".join(map(re.escape, {name.title(), name[0].upper() + name[1:]}))
        found.append(rf"(?<=[\w,;] )(?-i:{spellings})")  # capitalised, and not at the start of a sentence
    return found


def blot(db: Database, learner: Row) -> None:
    """In a note about somebody of the same name, that name is theirs."""
    terms = [learner[key] for key in ("learner_id", "name", "email", "phone") if learner[key]]
    for table, (key, rows) in _NOTES.items():
        for row in db.rows(
            f"""select {key} as key, note, name from {rows} join learners using (learner_key)
            where exists (select from unnest(%(terms)s) term where strpos(lower(note), lower(term)) > 0)
                or octet_length(note) > length(note)  -- lower() may not know the letter""",
            terms=[term.split()[0] for term in terms],
        ):
            is_namesake = f" {learner['name']} ".lower() in f" {row['name']} ".lower()
            pattern = "|".join(_patterns(learner, with_name=not is_namesake))
            note = re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", "[erased]", row["note"], flags=re.IGNORECASE)
            if note != row["note"]:
                db.run(f"update {table} set note = %(note)s where {key} = %(key)s", note=note, key=row["key"])
