# docker compose up --build
# Other services in this file reach the server at http://speechseq:8000/v1.
services:
  speechseq:
    build: .
    # More options of `speechseq serve`. For Home Assistant, leave out --no-wyoming.
    command: ["--no-wyoming"]
    ports:
      - "127.0.0.1:8000:8000"
      # - "10300:10300"  # Wyoming, which has no authentication
    environment:
      - SPEECHSEQ_API_KEY  # passed on if it is set
    volumes:
      - models:/var/cache/speechseq
    restart: unless-stopped
    stop_grace_period: 70s  # more than --max-stop, so that accepted files are finished

volumes:
  models:
