name: ratchet
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  # A pull request's cache serves only itself, so this run is what judges the base for all of them.
  push:
    branches: [%{branch}]
permissions:
  contents: read
jobs:
  eval:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: %{folder}
    env:
      # Outside the checkout, so that a branch can't commit entries of its own.
      RATCHET_CACHE_DIR: /home/runner/.cache/ratchet
      JUST_APPROVED: ${{ github.event.action == 'labeled' && github.event.label.name == 'checks-approved' }}
    steps:
      - uses: actions/checkout@v7
        with:
          %{checkout}
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install ratchet
        env:
          SOURCE: ${{ vars.RATCHET_SOURCE }}
        run: pip install "${SOURCE:?Set the repository variable RATCHET_SOURCE to the git URL of ratchet}"
      %{tools}
      # An approval holds for the commit that got the label, whatever other label starts a run later.
      - name: Look for an approval
        id: approval
        if: contains(github.event.pull_request.labels.*.name, 'checks-approved')
        uses: actions/cache/restore@v6
        with:
          path: /home/runner/ratchet-approved
          key: approved-${{ github.event.pull_request.head.sha }}
          lookup-only: true
      - name: Note the approval
        if: env.JUST_APPROVED == 'true'
        run: touch ~/ratchet-approved
      - if: env.JUST_APPROVED == 'true' && steps.approval.outputs.cache-hit != 'true'
        uses: actions/cache/save@v6
        with:
          path: /home/runner/ratchet-approved
          key: approved-${{ github.event.pull_request.head.sha }}
      - uses: actions/cache/restore@v6
        with:
          path: ${{ env.RATCHET_CACHE_DIR }}
          key: ratchet-${{ runner.os }}-${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: ratchet-${{ runner.os }}-
      - name: Judge
        env:
          APPROVED: ${{ env.JUST_APPROVED == 'true' || steps.approval.outputs.cache-hit == 'true' }}
          QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        run: |
          case "$GITHUB_EVENT_NAME" in
            # HEAD is the pull request merged into its base, and HEAD^1 is that base.
            pull_request) flags=(--baseline-ref 'HEAD^1') ;;
            # A pull request enters the queue only when it is green, so its changes were approved.
            merge_group) flags=(--baseline-ref "$QUEUE_BASE") APPROVED=true ;;
            *) flags=(--baseline-ref HEAD) ;;
          esac
          if [ "$APPROVED" = true ]; then flags+=(--accept-changed-checks); fi
          ratchet eval run "${flags[@]}" --frozen --markdown "$GITHUB_STEP_SUMMARY" \
            --junit "$RUNNER_TEMP/reports/junit.xml" --html "$RUNNER_TEMP/reports/run.html"
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v6
        with:
          path: ${{ env.RATCHET_CACHE_DIR }}
          key: ratchet-${{ runner.os }}-${{ github.sha }}-${{ github.run_id }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: ratchet
          include-hidden-files: true
          overwrite: true
          path: |
            ${{ runner.temp }}/reports/
            %{runs}
