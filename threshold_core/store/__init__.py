"""All SQL, the migrations and the private server."""
