# Copy this to .github/workflows/nightly.yml. See docs/deployment.md.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make this night the reference for later ones
        type: boolean
        default: false

permissions:
  contents: read

concurrency: nightly  # each night needs the history that the last one left

jobs:
  nightly:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install
        run: |
          pip install --constraint constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch
          pip install --constraint constraints.txt .

      - name: Restore the history
        id: history
        uses: actions/cache/restore@v5
        with:
          path: sweeps
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-

      - name: Run the night
        timeout-minutes: 330  # leaves time to save what was done
        env:
          ACCEPT: ${{ inputs.accept && 'yes' || '' }}
        run: |
          rm -f sweeps/*/nightly/summary.md  # last night's must not pass for tonight's
          sweeper nightly search_spaces/nightly.yaml ${ACCEPT:+--accept}

      # A regression fails the step above. These three run all the same.
      - name: Save the history
        if: always() && steps.history.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: sweeps
          key: ${{ steps.history.outputs.cache-primary-key }}
      - name: Show the summary
        if: always()
        run: cat sweeps/*/nightly/summary.md >>"$GITHUB_STEP_SUMMARY" || echo "The night did not end."
      - name: Upload the pages
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: pages-${{ github.run_attempt }}
          path: |
            sweeps/*/nightly
            sweeps/*/report
          retention-days: 14
