#!/usr/bin/env bash
# Rebuilds this folder, and with it the figures of docs/benchmarks.md: reports/rebuild.sh DATA DATABASE WORK_FOLDER PEER
# PEER is the Python of an environment with matchms.
# WORK_FOLDER keeps the whole results, with each query's rank. A benchmark that is finished there is not run again.
set -euo pipefail
data=$1 database=$2 work=$3 peer=$4 here=$(dirname "$0")
searched=("$data/adducts" "$data/casmi2022")
every=("${searched[@]}" "$data/casmi2016_training")
massbank=$data/massbank_library.mgf.gz
model=$work/accuracy/benchmark.model
scripts=$here/../benchmarks tables=$here/accuracy

run() {
  local name=$1
  shift
  [ -e "$work/$name/run.json" ] || mkl-sop benchmark "$@" --db "$database" --out "$work/$name"
}

keep() {
  local name=$1 file
  shift
  mkdir -p "$tables/$name"
  for file; do cp "$work/$name/$file" "$tables/$name"; done
}

run accuracy "${every[@]}" --library "$massbank" --library "$data/more_library.mgf.gz" --compare "$here/comparisons.toml"
cp "$work"/accuracy/{report.html,{summary,lists,adducts,calibration,error_rates,comparison}.tsv} "$tables"

run with_prior "${every[@]}" --model "$model" --with-prior
keep with_prior {summary,error_rates}.tsv

run known_adduct "${searched[@]}" --model "$model" --known-adduct
keep known_adduct summary.tsv

run references "${searched[@]}" --model "$model" --classes "$data/classes.tsv.gz" --references "$massbank"
keep references {library_matching,class_accuracy}.tsv
# CASMI 2016's spectra are from UFZ and Eawag, but do not say so.
gzip -dc "$massbank" | awk 'BEGIN { RS = ORS = "END IONS\n" } !/MSBNK-(UFZ|Eawag)/' >"$work/other_laboratories.mgf"
run references_casmi2016 "$data/casmi2016_training" --model "$model" --classes "$data/classes.tsv.gz" \
  --references "$work/other_laboratories.mgf"
keep references_casmi2016 {library_matching,class_accuracy}.tsv

python "$scripts/predicted_spectra.py" "$model" "$database" "${every[@]}" >"$tables/predicted_spectra.txt"
python "$scripts/study.py" "$model" "$database" "$data" >"$tables/study.tsv"
python "$scripts/families.py" "$massbank" "$data/more_library.mgf.gz" --peer "$peer" >"$tables/families.tsv"
python "$scripts/real_studies.py" "$model" "$data" >"$tables/real_studies.tsv"
python "$here/../datasets/fit_isotopes.py" "$data/isotope_patterns.msp.gz" --model "$model" >"$tables/isotopes.tsv"
python "$scripts/tree_gap.py" "$massbank" >"$tables/tree_gap.txt"

python "$scripts/error_figure.py" "$tables/error_rates.tsv" "$here/../docs/error_rates.png"
(cd "$here/.." && mkl-sop identify mkl_sop/bundled/example.mgf --top-k 5 --out reports/example --force)
