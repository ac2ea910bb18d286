# One image for the scheduler, the workers and JupyterLab. Build it from the project's top folder.
FROM python:3.11-slim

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
# Compile the kernels now, instead of in every new container.
RUN distmb demo
