#!/bin/sh
# Usage: make-certificates.sh FOLDER
# Makes an authority for one cluster and a certificate for each role, unless FOLDER exists.
set -eu
folder=${1:?name the folder to make}
folder=${folder%/}
[ -e "$folder" ] && exit 0

umask 077
draft=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$draft"' EXIT

issue() {
    name=$1
    shift
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \
        -subj "/CN=distmb $name" -keyout "$draft/$name.key" -out "$draft/$name.pem" "$@"
}

issue ca -addext keyUsage=critical,keyCertSign
for role in scheduler worker client; do
    issue "$role" -CA "$draft/ca.pem" -CAkey "$draft/ca.key" \
        -addext basicConstraints=critical,CA:FALSE
done
# Dask accepts any certificate that the authority signed, so let it sign no more.
rm "$draft/ca.key"
mv "$draft" "$folder"
