name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      known:
        description: The name of a finding's .case file, to mark as known first

permissions:
  contents: read

# Each night goes on from the last one's folder.
concurrency: nightly

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    strategy:
      fail-fast: false
      matrix:
        include:
          - subject: model
          - subject: jdk
            java: "25"
          - subject: mainline
            java: 28-ea
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install .
      - uses: actions/setup-java@v4
        if: matrix.java
        with:
          distribution: temurin
          java-version: ${{ matrix.java }}
          check-latest: true
      - name: Give the JDK a path that outlasts its version
        if: matrix.java
        run: ln -s "$JAVA_HOME" jdk
      - uses: actions/cache/restore@v4
        with:
          path: findings
          key: findings-${{ matrix.subject }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: findings-${{ matrix.subject }}-
      - name: Mark a finding as known
        if: inputs.known
        env:
          KNOWN: ${{ inputs.known }}
        run: if [ -f "findings/$KNOWN" ]; then oopsieve known "findings/$KNOWN"; fi
      - run: oopsieve fuzz --time 5h --out findings ${{ matrix.java && '--jdk jdk' || '' }}
      - run: oopsieve report findings
        if: always()
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: findings
          key: findings-${{ matrix.subject }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: findings-${{ matrix.subject }}
          path: findings
