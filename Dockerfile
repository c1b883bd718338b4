# python-ldap has no wheels, so this stage has a compiler. The final image takes only the environment from it.
FROM python:3.14-slim-trixie AS build
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev libldap-dev libsasl2-dev
RUN python -m venv /opt/threshold
COPY . /source
RUN /opt/threshold/bin/pip install --no-cache-dir --constraint /source/requirements.txt "/source[celery,ldap]" python-ldap==3.4.8

FROM python:3.14-slim-trixie
# PostgreSQL's client is for backups, and has the version of the server in docker-compose.yaml.
RUN apt-get update && apt-get install --yes --no-install-recommends libldap2 libsasl2-2 postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* && useradd --create-home --uid 50000 threshold
COPY --from=build /opt/threshold /opt/threshold

USER threshold
WORKDIR /home/threshold
ENV PATH=/opt/threshold/bin:$PATH \
    AIRFLOW_HOME=/home/threshold/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/threshold/lib/python3.14/site-packages/threshold_dags \
    AIRFLOW__FAB__CONFIG_FILE=/opt/threshold/lib/python3.14/site-packages/threshold_plugins/webserver_config.py \
    THRESHOLD_HOME=/settings
# Made first, so that the volume belongs to this user.
RUN mkdir --parents /home/threshold/airflow/logs
VOLUME /home/threshold/airflow/logs
