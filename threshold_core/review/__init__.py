"""A flag's life: raised by a night, reviewed by a person, and only then a contact."""
