# One task. Its files/ folder becomes /workspace, and its skills/ are installed for the agent.
prompt: Add up the sales in sales.csv, and write the total to total.txt.
solution: awk -F, 'NR > 1 && $3 != "void" {sum += $2} END {print sum}' sales.csv > total.txt
needs: [void]                     # what the stand-in must have read before it can solve this
checks:
  task:
    - run: test "$(cat total.txt)" = 42
