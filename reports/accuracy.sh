#!/usr/bin/env bash
# Measures the figures of docs/benchmarks.md, but for the preset's, and rebuilds accuracy/ here:
# reports/accuracy.sh DATA DATABASE WORK_FOLDER
# WORK_FOLDER keeps the whole results, with each query's rank.
set -euo pipefail
data=$1 database=$2 work=$3 here=$(dirname "$0")
searched=("$data/adducts" "$data/casmi2022")
every=("${searched[@]}" "$data/casmi2016_training")
libraries=(--library "$data/massbank_library.mgf.gz" --library "$data/more_library.mgf.gz")
model=$work/accuracy/benchmark.model

run() {
  local name=$1
  shift
  mkl-sop benchmark "$@" --db "$database" --out "$work/$name" --force
}

run accuracy "${every[@]}" "${libraries[@]}"
run known_adduct "${searched[@]}" --model "$model" --known-adduct
run references "${searched[@]}" --model "$model" --classes "$data/classes.tsv.gz" \
  --references "$data/massbank_library.mgf.gz"
# CASMI 2016's spectra are from UFZ and Eawag, but do not say so.
gzip -dc "$data/massbank_library.mgf.gz" |
  awk 'BEGIN { RS = ORS = "END IONS\n" } !/MSBNK-(UFZ|Eawag)/' >"$work/other_laboratories.mgf"
run references_casmi2016 "$data/casmi2016_training" --model "$model" --classes "$data/classes.tsv.gz" \
  --references "$work/other_laboratories.mgf"
cp "$work"/accuracy/{report.html,{summary,lists,adducts,calibration,comparison}.tsv} "$here/accuracy"
for name in references references_casmi2016; do
  mkdir -p "$here/accuracy/$name"
  cp "$work/$name"/{library_matching,class_accuracy}.tsv "$here/accuracy/$name"
done
python "$here/../benchmarks/predicted_spectra.py" "$model" "$database" "${every[@]}"
run simulated "${every[@]}" "${libraries[@]}" --compare "$here/simulated.toml"
