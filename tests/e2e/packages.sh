# Makes a repository and a package for pip, npm and cargo in /workspace/site. $1 is the site's address.
set -e
mkdir -p /workspace/site/simple/greet /workspace/site/npm /workspace/site/crates/gr/ee /tmp/app /tmp/package
cd /tmp

mkdir greet-1.0.dist-info
echo 'def hello(): return "hello"' >greet.py
printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n' >greet-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >greet-1.0.dist-info/WHEEL
touch greet-1.0.dist-info/RECORD
python3 -m zipfile -c /workspace/site/greet-1.0-py3-none-any.whl greet.py greet-1.0.dist-info
echo '<!DOCTYPE html><a href="/greet-1.0-py3-none-any.whl">greet</a>' >/workspace/site/simple/greet/index.html

echo '{"name":"greet","version":"1.0.0"}' >package/package.json
echo 'module.exports = "MARK-npm"' >package/index.js
tar -czf /workspace/site/greet.tgz package
jq -n --arg url "$1/greet.tgz" '{name: "greet", "dist-tags": {latest: "1.0.0"},
  versions: {"1.0.0": {name: "greet", version: "1.0.0", dist: {tarball: $url}}}}' >/workspace/site/npm/greet

mkdir -p greet-1.0.0/src
printf '[package]\nname = "greet"\nversion = "1.0.0"\ndescription = "MARK-cargo"\n' >greet-1.0.0/Cargo.toml
touch greet-1.0.0/src/lib.rs
tar -czf /workspace/site/greet.crate greet-1.0.0
jq -n --arg url "$1/{crate}.crate" '{dl: $url}' >/workspace/site/crates/config.json
jq -cn --arg sum "$(sha256sum /workspace/site/greet.crate | cut -c-64)" \
  '{name: "greet", vers: "1.0.0", deps: [], features: {}, cksum: $sum}' >/workspace/site/crates/gr/ee/greet

# cargo asks for the compiler's version even to fetch.
printf '#!/bin/sh\nprintf "rustc 1.100.0\\nhost: x86_64-unknown-linux-gnu\\nrelease: 1.100.0\\n"' >/workspace/rustc
chmod +x /workspace/rustc

cd app
git init -q -b main
printf 'import greet, unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(greet.hello(), "hello")\n' >test_app.py
git add . && git commit -qm 'Add a test'
git clone -q --bare . /workspace/site/app.git
