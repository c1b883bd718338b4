"""The production file is valid and has no default secret. `drills/test_celery.py` runs what it describes."""

from compose_support import compose_config


def test_it_refuses_to_start_without_generated_secrets(tmp_path):
    assert "run make .env" in compose_config(tmp_path, secrets=False)


def test_every_service_is_checked_and_only_loopback_is_published(tmp_path):
    services = compose_config(tmp_path)
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]
    assert services["gpu-worker"]["profiles"] == ["gpu"]
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0
