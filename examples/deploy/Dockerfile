# The researcher. Run it with A2A_TOKEN, because its callers are outside the container.
# From the project's root: docker build -f examples/deploy/Dockerfile -t a2a-researcher:0.5 .
FROM python:3.13-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY *.py ./
USER 10001
EXPOSE 8000
# Past the limit on connections, every request gets a 503. That is a busy server, not a dead one.
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import httpx; assert httpx.get('http://127.0.0.1:8000/a2a', trust_env=False).status_code in (200, 503)"]
CMD ["uvicorn", "a2a_server:app", "--host", "0.0.0.0", "--port", "8000", "--limit-concurrency", "500"]
