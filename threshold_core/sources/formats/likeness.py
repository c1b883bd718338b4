"""What colleges' systems tend to call the tables and the columns."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from threshold_core.sources.parse.protected import words_of

_TABLES = {
    "courses": "courses, modules, classes, sections, units, offerings, calendar, terms, course list, timetable",
    "enrolments": "enrolments, enrollments, roster, registrations, results, final marks, final grades, transcript",
    "learners": "learners, students, people, users, demographics, contacts, student list, student details",
    "awards": "awards, degrees, graduates, graduations, completions, qualifications",
    "activity": "activity, clicks, vle, lms, logins, logs, events, page views, engagement",
    "attendance": "attendance, register, registers, absences, roll",
    "assessments": "assessments, assignments, tasks, coursework, deadlines",
    "submissions": "submissions, marks, gradebook, scores, hand ins",
}
_COLUMNS = {
    "learner_id": "student id, student no, student number, student ref, user id, person id, matric no, student, "
    "learner, learner ref, candidate, user, id",
    "course": "course code, module code, unit code, class code, section, course id, module, unit, class, crn",
    "term": "semester, term code, session, presentation, period, academic year, intake, year",
    "starts_on": "start date, starts, start, begins, first day, from",
    "ends_on": "end date, ends, end, finish, last day, to",
    "subject": "subject code, discipline",
    "outcome": "final result, result, final mark, final grade, standing, course total, target, status, grade, mark",
    "enrolled_on": "enrolment date, enrollment date, date enrolled, enrolled, registration date, registered, joined",
    "withdrawn_on": "withdrawal date, date left, withdrawn, left, leaving date, drop date, dropped",
    "programme": "program, programme code, major, degree",
    "credits": "credit hours, credits attempted, hours attempted, ects",
    "grade": "gpa, grade points, term gpa, final grade, final mark",
    "credits_earned": "hours earned, earned credits, credits passed, credits awarded",
    "awarded_on": "award date, awarded, conferred, graduation date, graduated, degree date, date",
    "date": "class date, accessed, timestamp, time, day, when",
    "status": "attendance, mark, present, attended, code",
    "kind": "type, activity type, component, event, tool",
    "count": "clicks, views, hits, events",
    "assessment_id": "assignment id, assignment, assessment, task, item",
    "due_on": "due date, deadline, due, extension",
    "weight": "weighting",
    "submitted_on": "submission date, submitted, handed in, hand in date",
    "score": "mark, points, grade, percent",
    "graded_on": "graded, marked, returned",
    "excused": "exempt, waived",
    "name": "full name, student name, learner name",
    "email": "email address, e mail",
    "phone": "mobile, telephone, phone number",
    "reviewer": "adviser, advisor, personal tutor, tutor",
    "do_not_contact": "opt out, opted out",
}
TABLE_NAMES = {name: others.split(", ") for name, others in _TABLES.items()}
COLUMN_NAMES = {name: others.split(", ") for name, others in _COLUMNS.items()}
GIVEN_NAMES = ("forename", "forenames", "first name", "given name", "given names")
FAMILY_NAMES = ("surname", "last name", "family name")
WORDS_FOR_A_LEARNER = {"student", "learner", "pupil", "candidate", "matric"}
WORDS_FOR_A_CLASS = {"class", "section", "crn"}
SUBJECTS_OF_CLASSES = ("module code", "unit code", "course code", "module", "unit", "course")
MISSPELT = 0.85  # of the letters, for two names to be the same
ALIKE = 0.85  # a likeness that only a known name itself has, and no longer name that holds it


def _likeness(words: str, known: str) -> float:
    if words.replace(" ", "") == known.replace(" ", ""):
        return 1.0
    if SequenceMatcher(None, words, known).ratio() >= MISSPELT:
        return 0.8
    own, theirs = set(words.split()), set(known.split())
    return 0.4 + 0.4 * len(theirs) / len(own) if theirs <= own and len(known) > 2 else 0.0


def likeness(name: str, known: Sequence[str]) -> float:
    """From 0 to 1. Of the known names, the earlier count for a little more."""
    words = words_of(name[:100])
    return max(_likeness(words, words_of(other)) * (1 - 0.01 * place) for place, other in enumerate(known))
