# Runs in the sandbox. It can be cut off at any point and run again, and it overwrites no file of the agent's.
set -e
source=$1 hub=$2 setup=$3
remote=${hub:+upstream}
remote=${remote:-origin}
point() { git config "remote.$1.url" "$2" && git config "remote.$1.fetch" "+refs/heads/*:refs/remotes/$1/*"; }

if [ -n "$source" ]; then
  if [ ! -e .git ]; then
    rm -rf .verger-clone
    git clone --quiet --no-checkout --no-local --origin "$remote" -- "$source" .verger-clone
    here() { git --git-dir=.verger-clone/.git --work-tree=. "$@"; }
    if here rev-parse --quiet --verify HEAD >/dev/null; then
      here read-tree HEAD
      # This fails for a file that is there already, which is no fault.
      here checkout-index --all --index --quiet || [ -z "$(here ls-files --deleted)" ]
    fi
    mv .verger-clone/.git .git
  fi
  rm -rf .verger-clone
  point "$remote" "$source"
  if [ -n "$hub" ]; then
    point origin "$hub"
    git config remote.pushDefault origin
  fi
fi
exec sh -ec "$setup"
