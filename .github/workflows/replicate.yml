name: replicate

# Started by hand only: a self-hosted runner must not run code from other people's pull requests.
on:
  workflow_dispatch:
    inputs:
      models:
        description: Fixture names, panels or Hub ids, separated by commas
        default: small
      size:
        description: Lists per lattice cell (a number, quick, paper or powered)
        default: paper
      delete-weights:
        description: Delete each download once its evidence is stored (the paper's 15 come to about 1 TB)
        type: boolean
        default: true

permissions:
  contents: read

env:
  MODELS: ${{ inputs.models }}
  SIZE: ${{ inputs.size }}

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
      - run: pip install pytest && pip install --no-deps .
      - id: expand
        name: Expand the panels
        shell: python
        run: |
          import json, os
          from listcount.fixtures.models import PANELS
          words = filter(None, map(str.strip, os.environ["MODELS"].split(",")))
          names = dict.fromkeys(name for word in words for name in PANELS.get(word.lower(), [word]))
          with open(os.environ["GITHUB_OUTPUT"], "a") as output:
              print(f"models={json.dumps(list(names))}", file=output)

  compute:
    needs: list
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 720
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
      - uses: actions/cache/restore@v4
        with:
          path: .evidence
          key: evidence:${{ matrix.model }}:${{ github.run_id }}:${{ github.run_attempt }}
          restore-keys: "evidence:${{ matrix.model }}:"
      - run: make .venv/installed
      - name: Check that torch sees a GPU
        run: .venv/bin/python -c "import torch; print(torch.cuda.get_device_name())"
      - name: Check disk space, memory and access, then compute
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          MODEL: ${{ matrix.model }}
          DELETE: ${{ inputs.delete-weights && 'yes' || '' }}
        run: .venv/bin/pytest claims/ --compute-only --models="$MODEL" --size="$SIZE" ${DELETE:+--delete-weights}
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .evidence
          key: evidence:${{ matrix.model }}:${{ github.run_id }}:${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: evidence-${{ strategy.job-index }}
          path: .evidence
          include-hidden-files: true
          overwrite: true

  judge:
    needs: compute
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make .venv/installed
      - name: Merge the stores
        uses: actions/download-artifact@v4
        with:
          pattern: evidence-*
          path: .evidence
          merge-multiple: true
      - name: Judge, and write the job's summary
        run: .venv/bin/pytest claims/ -n 4 --no-compute --models="$MODELS" --size="$SIZE"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: report/
          overwrite: true
