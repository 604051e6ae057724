FROM python:3.13-slim AS build
RUN python -m venv /opt/dibs
WORKDIR /src
COPY requirements.lock .
RUN /opt/dibs/bin/pip install --no-cache-dir -r requirements.lock
COPY . .
RUN /opt/dibs/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home dibs && install -d -o dibs -m 700 /data
COPY --from=build /opt/dibs /opt/dibs
ENV PATH=/opt/dibs/bin:$PATH DIBS_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["dibs"]
CMD ["serve", "--host", "0.0.0.0"]
