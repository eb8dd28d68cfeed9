name: replicate

# Started by hand only: a self-hosted runner must not run code from other people's pull requests.
on:
  workflow_dispatch:
    inputs:
      models:
        description: Fixture names, panels or Hub ids, separated by commas
        default: small
      size:
        description: Lists per lattice cell (auto, a number, quick, paper or powered)
        default: auto
      robustness:
        description: Judge each claim again under other values of our assumptions, for up to twice the time
        type: boolean
        default: false
      delete-weights:
        description: Delete each download once its evidence is stored (the paper's 15 come to about 1 TB)
        type: boolean
        default: true

permissions:
  contents: read

env:
  MODELS: ${{ inputs.models }}
  SIZE: ${{ inputs.size }}
  ROBUSTNESS: ${{ inputs.robustness && 'yes' || '' }}
  # The paper's panel makes about 15 GB of evidence, more than Actions' cache or a hosted runner holds, so it stays on
  # your runners. Set the repository variable EVIDENCE to a folder that they all share (any folder, if there is one
  # runner), and none is uploaded. Otherwise each keeps its own, and it travels to the judge as artifacts.
  SHARED: ${{ vars.EVIDENCE }}

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      models: ${{ steps.expand.outputs.models }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --no-deps .
      - id: expand
        name: Expand the panels
        shell: python
        run: |
          import json, os
          from listcount.paper import PANELS
          words = filter(None, map(str.strip, os.environ["MODELS"].split(",")))
          names = dict.fromkeys(name for word in words for name in PANELS.get(word.lower(), [word]))
          with open(os.environ["GITHUB_OUTPUT"], "a") as output:
              print(f"models={json.dumps(list(names))}", file=output)

  compute:
    needs: list
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 2880 # a 24 GB card streams the model that reasons for most of a day
    strategy:
      fail-fast: false
      matrix:
        model: ${{ fromJSON(needs.list.outputs.models) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Choose a store that outlives the job
        id: store
        env:
          MODEL: ${{ matrix.model }}
        run: |
          own=$RUNNER_TOOL_CACHE/listcount-evidence/$(printf %s "$MODEL" | sha256sum | cut -c 1-16)
          echo "folder=${SHARED:-$own}" >> "$GITHUB_OUTPUT"
      - run: make .venv/installed
      - name: Check that torch sees a GPU
        run: .venv/bin/python -c "import torch; print(torch.cuda.get_device_name())"
      - name: Check disk space, memory and access, then compute
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          MODEL: ${{ matrix.model }}
          DELETE: ${{ inputs.delete-weights && 'yes' || '' }}
          STORE: ${{ steps.store.outputs.folder }}
        run: >-
          .venv/bin/pytest claims/ --compute-only --models="$MODEL" --size="$SIZE" --evidence="$STORE"
          ${DELETE:+--delete-weights} ${ROBUSTNESS:+--robustness}
      - uses: actions/upload-artifact@v4
        if: ${{ always() && !vars.EVIDENCE && steps.store.outputs.folder }}
        with:
          name: evidence-${{ strategy.job-index }}
          path: ${{ steps.store.outputs.folder }}
          include-hidden-files: true
          retention-days: 7
          overwrite: true

  judge:
    needs: compute
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux, gpu] # for its disk
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make .venv/installed
      - name: Merge the stores
        if: ${{ !vars.EVIDENCE }}
        uses: actions/download-artifact@v4
        with:
          pattern: evidence-*
          path: .evidence
          merge-multiple: true
      - name: Judge, and write the job's summary
        run: >-
          .venv/bin/pytest claims/ -n 4 --no-compute --models="$MODELS" --size="$SIZE" --evidence="${SHARED:-.evidence}"
          ${ROBUSTNESS:+--robustness}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: report/
          overwrite: true
