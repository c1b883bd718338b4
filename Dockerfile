FROM python:3.11-slim

WORKDIR /opt/threshold
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . && useradd --create-home --uid 50000 threshold

USER threshold
WORKDIR /home/threshold
ENV AIRFLOW_HOME=/home/threshold/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/threshold/dags \
    THRESHOLD_HOME=/settings
