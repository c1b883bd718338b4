"""Airflow and its components as processes of this machine."""
