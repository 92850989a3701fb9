# The server, on the CPU. See docs/server.md.
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE NOTICE /opt/source/
COPY speechseq /opt/source/speechseq
RUN pip install --no-cache-dir '/opt/source[serve,commands]'
RUN install -d -o 1000 -g 1000 /var/cache/speechseq

# The first start downloads the models into this volume.
ENV SPEECHSEQ_CACHE=/var/cache/speechseq HF_HOME=/var/cache/speechseq/huggingface
VOLUME /var/cache/speechseq
USER 1000:1000
EXPOSE 8000 10300
HEALTHCHECK --start-period=30m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["speechseq", "serve", "--host", "0.0.0.0"]
