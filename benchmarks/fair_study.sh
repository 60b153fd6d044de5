#!/bin/sh
# The two studies of docs/paper.md. Run it again after a stop, and it goes on where it was.
#
#   benchmarks/fair_study.sh MSRS CAMEL OUT [OPTIONS FOR BOTH STUDIES]
#
# The reports are OUT/small/index.html and OUT/faster-rcnn/index.html, with their tables in tables/.
set -eu
[ $# -ge 3 ] || { echo "usage: $0 MSRS CAMEL OUT" >&2; exit 2; }
msrs=$1 camel=$2 out=$3
shift 3

warmsight study "$msrs" --preset small --arms thermal,blank,r3net-fused,true-mask --seeds 3 \
    --set detector.steps=1000 --test "$camel" --out "$out/small" "$@"

# The second study has the same R3Net and maps, so it starts from a copy of those stages.
if [ ! -d "$out/faster-rcnn" ]; then
    mkdir -p "$out/faster-rcnn.partial"
    (cd "$out/small" && tar -cf - --exclude detectors --exclude results --exclude true-mask \
        --exclude superseded --exclude figures --exclude tables --exclude index.html --exclude results.json .) |
        tar -xf - -C "$out/faster-rcnn.partial"
    mv "$out/faster-rcnn.partial" "$out/faster-rcnn"
fi

warmsight study "$msrs" --preset small --set detector=faster-rcnn-light --arms thermal,r3net-fused \
    --test "$camel" --out "$out/faster-rcnn" "$@"
