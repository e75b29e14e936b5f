# Runs in the sandbox. It can be cut off at any point and run again, and it overwrites no file of the agent's.
set -e
source=$1 hub=$2 setup=$3
remote=${hub:+upstream}
remote=${remote:-origin}
point() { git config "remote.$1.url" "$2" && git config "remote.$1.fetch" "+refs/heads/*:refs/remotes/$1/*"; }

if [ -n "$source" ]; then
  if [ ! -e .git ]; then
    rm -rf .verger-clone
    git clone --quiet --no-local --origin "$remote" -- "$source" .verger-clone/files
    mv .verger-clone/files/.git .verger-clone/git
    # Each file appears whole, as a link. Some versions of cp fail for one that is there already, which is no fault.
    cp -aln .verger-clone/files/. . || [ -z "$(git --git-dir=.verger-clone/git --work-tree=. ls-files --deleted)" ]
    mv .verger-clone/git .git
  fi
  rm -rf .verger-clone
  point "$remote" "$source"
  default=$(git for-each-ref --count=1 --format='%(symref:lstrip=3)' 'refs/remotes/*/HEAD')
  [ -z "$default" ] || git config "branch.$default.remote" "$remote"
  if [ -n "$hub" ]; then
    point origin "$hub"
    git config remote.pushDefault origin
  fi
fi
exec sh -ec "$setup"
