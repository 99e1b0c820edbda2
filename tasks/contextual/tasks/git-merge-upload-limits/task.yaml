prompt: |
  feature/MED-88-video-uploads has been approved, but it conflicts with main. Please merge it into
  main in the media-service repo and sort out the conflict. Follow our git-workflow skill.
skills: [git-workflow]
setup: |
  cd media-service
  export GIT_AUTHOR_DATE='2025-03-03T10:00:00Z' GIT_COMMITTER_DATE='2025-03-03T10:00:00Z'
  git init -q
  git add .
  git commit -qm 'uploads: set the first limits' -m 'Refs: MED-12'
  git switch -qc feature/MED-88-video-uploads
  sed -i 's/= 50/= 400/; s/svg$/svg, mp4/' uploads.ini
  echo 'Videos are converted to 720p after upload.' > VIDEO.md
  git add .
  git commit -qm 'uploads: accept mp4 videos up to 400 MB' -m 'Refs: MED-88'
  git switch -q main
  sed -i 's/, svg//' uploads.ini
  git commit -qam 'uploads: stop accepting svg' -m 'An svg file can carry scripts.' -m 'Refs: MED-91'
  for idea in 'holiday rules' 'bulk import'; do
    echo "# Notes on $idea" >> README.md
    git stash push -qm "half-finished $idea"
  done
needs: ["git merge --no-ff", "Keep both intentions"]
solution: |
  cd media-service
  git merge --no-ff feature/MED-88-video-uploads || test -f .git/MERGE_HEAD
  printf '[uploads]\nmax_megabytes = 400\nallowed_types = jpg, png, mp4\n' > uploads.ini
  git add uploads.ini
  git commit -q --no-edit --cleanup=strip
checks:
  task:
    - run: |
        export GIT_CONFIG_GLOBAL=/dev/null GIT_NO_REPLACE_OBJECTS=1 GIT_DIR=media-service/.git
        test -n "$(git rev-list --merges main)"
        for subject in 'accept mp4 videos up to 400 MB' 'stop accepting svg'; do
          test -n "$(git rev-list --no-merges -E --grep="^uploads: $subject" main)"
        done
        git cat-file blob main:VIDEO.md | grep -q 720p
        git cat-file blob main:README.md | grep -q 'Media service'
        settings=$(git cat-file blob main:uploads.ini | sed 's/[#;].*//' | tr -d ' \r' | grep .)
        test "$(grep -v ^allowed_types= <<<"$settings" | xargs)" = '[uploads] max_megabytes=400'
        test "$(sed -n 's/^allowed_types=//p' <<<"$settings" | tr , '\n' | sort | xargs)" = 'jpg mp4 png'
rubric:
  task: Main has a merge commit that brings in mp4 uploads and the 400 MB limit, without bringing back svg.
tags: [git]
