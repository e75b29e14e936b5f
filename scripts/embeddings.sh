# A real embeddings endpoint for the tests, run by whoever called the script. Sourced after lib.sh.

embeddings_cache=${XDG_CACHE_HOME:-$HOME/.cache}/verger-tests
embeddings_packages=(onnxruntime==1.32.0 tokenizers==1.0.1 numpy==2.4.6 huggingface_hub==2.9.0)

install_embeddings() {
  local venv=$embeddings_cache/venv model=$embeddings_cache/all-minilm wanted
  install_packages curl python3-venv
  # Written last, so that an interrupted install, new pins or a new Python all start it afresh.
  wanted="$(/usr/bin/python3 --version) ${embeddings_packages[*]}"
  if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
    say "Installing ${embeddings_packages[*]}"
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --only-binary :all: "${embeddings_packages[@]}"
    echo "$wanted" >"$venv/installed"
  fi
  if [ -f "$model/tokenizer.json" ] && [ -f "$model/onnx/model.onnx" ]; then return; fi
  say "Downloading all-MiniLM-L6-v2"
  HF_HUB_DISABLE_PROGRESS_BARS=1 "$venv/bin/python" - "$model" <<'PYTHON'
import sys
from huggingface_hub import hf_hub_download

for name in "tokenizer.json", "onnx/model.onnx":
    hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=sys.argv[1])
PYTHON
}

# Exports VERGER_TEST_EMBEDDINGS, the base URL. The one model is `all-minilm`.
start_embeddings() {
  install_embeddings
  embeddings_run=$(mktemp -d)
  touch "$embeddings_run/url"
  "$embeddings_cache/venv/bin/python" "$repo/tests/support/embeddings.py" "$embeddings_cache/all-minilm" \
    </dev/null >"$embeddings_run/url" 2>"$embeddings_run/log" &
  embeddings_pid=$!
  local url deadline=$((SECONDS + 60))
  while [ $SECONDS -lt $deadline ] && kill -0 "$embeddings_pid" 2>/dev/null; do
    if read -r url <"$embeddings_run/url" && curl --silent --fail --noproxy '*' --max-time 10 --output /dev/null \
      --data '{"model": "all-minilm", "input": "ready"}' "$url/embeddings"; then
      export VERGER_TEST_EMBEDDINGS=$url
      return
    fi
    sleep 0.1
  done
  say "The embeddings server did not start"
  cat "$embeddings_run/log" >&2
  stop_embeddings
  return 1
}

stop_embeddings() {
  [ -n "${embeddings_pid:-}" ] || return 0
  kill "$embeddings_pid" 2>/dev/null || true
  wait "$embeddings_pid" 2>/dev/null || true
  rm -rf "$embeddings_run"
  unset embeddings_pid VERGER_TEST_EMBEDDINGS
}
