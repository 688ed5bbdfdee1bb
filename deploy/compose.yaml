# Three nodes on one host. docs/guides/production.md shows how to create the secrets.
#   First start:  docker compose --profile init up -d --build
#   Later:        docker compose up -d
name: incrd

x-container: &container
  image: incrd:local
  # The image is built here. A public one of the same name is not ours.
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *container
  restart: unless-stopped
  # A node hands over and writes its store. Killing it sooner skips numbers.
  stop_grace_period: 2m
  # No hard limit is needed, since the system takes back the mapped files' pages. With
  # cgroups v2, the reservation holds only as far as Docker's slice has a MemoryLow.
  mem_reservation: 2g
  secrets: [password, peer-secret]
  healthcheck:
    # Passes once the cluster has a leader.
    test: [CMD, incrd, status, --addr, "127.0.0.1:6379"]
    interval: 10s
    timeout: 5s
    start_period: 30s

x-environment: &environment
  # These two go with mem_reservation; see Memory in docs/reference/deployment.md.
  GOMEMLIMIT: 1800MiB
  INCRD_MAX_KEYS: "10000000"
  INCRD_JOIN: incrd1:7379,incrd2:7379,incrd3:7379
  INCRD_PEER_LISTEN: 0.0.0.0:7379
  INCRD_HTTP: 0.0.0.0:8080
  INCRD_PASSWORD_FILE: /run/secrets/password
  INCRD_PEER_SECRET_FILE: /run/secrets/peer-secret

services:
  incrd1:
    <<: *node
    # One service builds the image; several would race to tag it.
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      <<: *environment
      INCRD_NAME: incrd1
      INCRD_ADVERTISE: incrd1:6379
      INCRD_PEER_ADVERTISE: incrd1:7379
    ports: ["127.0.0.1:6381:6379", "127.0.0.1:8081:8080"]
    volumes: ["incrd1:/var/lib/incrd"]

  incrd2:
    <<: *node
    environment:
      <<: *environment
      INCRD_NAME: incrd2
      INCRD_ADVERTISE: incrd2:6379
      INCRD_PEER_ADVERTISE: incrd2:7379
    ports: ["127.0.0.1:6382:6379", "127.0.0.1:8082:8080"]
    volumes: ["incrd2:/var/lib/incrd"]

  incrd3:
    <<: *node
    environment:
      <<: *environment
      INCRD_NAME: incrd3
      INCRD_ADVERTISE: incrd3:6379
      INCRD_PEER_ADVERTISE: incrd3:7379
    ports: ["127.0.0.1:6383:6379", "127.0.0.1:8083:8080"]
    volumes: ["incrd3:/var/lib/incrd"]

  init:
    <<: *container
    # Runs only when asked. If it ran at every start, losing the volumes would
    # silently found a new cluster whose counters start again at 1.
    profiles: [init]
    command: [init, --addr, "incrd1:6379", --password-file, /run/secrets/password]
    secrets: [password]
    # The nodes are not healthy until this has run, so wait only for their
    # start, and retry while one is unreachable.
    depends_on: [incrd1, incrd2, incrd3]
    restart: on-failure:20

volumes:
  incrd1:
  incrd2:
  incrd3:

secrets:
  password:
    file: secrets/password
  peer-secret:
    file: secrets/peer-secret
