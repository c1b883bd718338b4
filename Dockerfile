# python-ldap has no wheels, and the compiler stays out of the final image.
FROM python:3.11-slim AS ldap
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev libldap-dev libsasl2-dev
RUN pip wheel --wheel-dir /wheels python-ldap==3.4.8

FROM python:3.11-slim

# libldap-dev brings the library, whose own package is named differently in each Debian release.
RUN apt-get update && apt-get install --yes --no-install-recommends libldap-dev && rm -rf /var/lib/apt/lists/*
COPY --from=ldap /wheels /wheels

WORKDIR /opt/threshold
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt /wheels/*.whl
COPY . .
RUN pip install --no-cache-dir --no-deps . && useradd --create-home --uid 50000 threshold

USER threshold
WORKDIR /home/threshold
ENV AIRFLOW_HOME=/home/threshold/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/threshold/dags \
    AIRFLOW__FAB__CONFIG_FILE=/opt/threshold/plugins/threshold_plugins/webserver_config.py \
    THRESHOLD_HOME=/settings
