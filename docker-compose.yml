# docker compose up --build --scale worker=4
# Then open the address, with its token, that JupyterLab prints. See docs/cluster.md.
name: distmb

x-container: &container
  image: distmb-cluster
  user: "1000:1000"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-tls: &tls
  DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /srv/certs/tls/ca.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /srv/certs/tls/scheduler.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__KEY: /srv/certs/tls/scheduler.key
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /srv/certs/tls/worker.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY: /srv/certs/tls/worker.key
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /srv/certs/tls/client.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY: /srv/certs/tls/client.key

x-member: &member
  <<: *container
  pull_policy: never  # The certificates service builds the image.
  restart: on-failure
  environment: *tls
  volumes: ["certs:/srv/certs:ro"]
  depends_on:
    certificates: {condition: service_completed_successfully}

services:
  certificates:
    <<: *container
    build: {context: ., dockerfile: cluster/Dockerfile}
    pull_policy: build
    command: sh /srv/make-certificates.sh /srv/certs/tls
    network_mode: none
    volumes: ["certs:/srv/certs"]

  # Dask's HTTP pages have no TLS or login, so they stay on each container's own loopback.
  scheduler:
    <<: *member
    command: >-
      dask scheduler --protocol tls --port 8786
      --no-dashboard --dashboard-address 127.0.0.1:0
    ports: ["127.0.0.1:8786:8786"]

  worker:
    <<: *member
    command: >-
      dask worker tls://scheduler:8786 --nthreads ${WORKER_THREADS:-1}
      --memory-limit ${WORKER_MEMORY:-auto} --no-dashboard --dashboard-address 127.0.0.1:0
    deploy: {replicas: 2}

  # With no token set, JupyterLab makes a random one at each start.
  jupyter:
    <<: *member
    command: jupyter lab --ip 0.0.0.0 --port 8888 --no-browser --ServerApp.root_dir /srv/notebooks
    environment:
      <<: *tls
      DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
    ports: ["127.0.0.1:8888:8888"]
    volumes: ["certs:/srv/certs:ro", "notebooks:/srv/notebooks"]

volumes:
  certs:
  notebooks:
