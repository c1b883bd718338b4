"""All SQL, and the migrations. It takes and returns the domain's types."""
