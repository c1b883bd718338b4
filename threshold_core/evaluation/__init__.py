"""The sweep and the evidence around it. No torch and no database."""
