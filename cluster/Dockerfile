# One image for the scheduler, the workers and JupyterLab. Build it from the project's top folder.
FROM python:3.11-slim-bookworm

# The Graphviz in pygraphviz's wheel needs these libraries, which a slim image lacks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        libexpat1 libglib2.0-0 libx11-6 libxext6 libxrender1 \
    && rm -r /var/lib/apt/lists/*

COPY pyproject.toml README.md /tmp/source/
COPY distmb /tmp/source/distmb
RUN pip install --no-cache-dir "/tmp/source[cluster]" && rm -r /tmp/source

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --user-group --create-home distmb \
    && install -d -o distmb -g distmb /srv/certs /srv/notebooks
COPY cluster/make-certificates.sh /srv/
COPY --chown=distmb:distmb notebooks /srv/notebooks

USER 1000:1000
WORKDIR /home/distmb
# Compile the kernels now, instead of in every new container, and prove that pictures work.
RUN distmb demo -o /tmp/demo.png && rm /tmp/demo.png
