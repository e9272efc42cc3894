# From the project's root: docker compose --env-file .env -f examples/deploy/compose.yaml up --build
services:
  researcher:
    build:
      context: ../..
      dockerfile: examples/deploy/Dockerfile
    env_file: ../../.env # all of it, so that a key from your shell cannot go to the file's server
    environment:
      A2A_TOKEN: ${A2A_TOKEN:?set A2A_TOKEN in .env}
    deploy:
      replicas: 3
    restart: unless-stopped
    stop_grace_period: 130s # above A2A_TIMEOUT, so that calls in flight finish

  nginx:
    image: nginx:stable-alpine
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    stop_grace_period: 130s # the same as the researcher's. The default is only 10 seconds
    depends_on:
      researcher:
        condition: service_healthy
