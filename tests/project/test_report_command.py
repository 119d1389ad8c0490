"""`fcuda report`, on small reports of our own writing in the forms that Vitis uses."""

import json

import pytest

from fcuda_py.cli.main import main

SYNTHESIS = """<profile>
<ReportVersion><Version>2023.2</Version></ReportVersion>
<UserAssignments><Part>xcu55c</Part><TopModelName>scan</TopModelName>
  <TargetClockPeriod>3.33</TargetClockPeriod></UserAssignments>
<PerformanceEstimates>
  <SummaryOfTimingAnalysis><EstimatedClockPeriod>2.4</EstimatedClockPeriod></SummaryOfTimingAnalysis>
  <SummaryOfOverallLatency>
    <Best-caseLatency>10</Best-caseLatency><Worst-caseLatency>900</Worst-caseLatency>
  </SummaryOfOverallLatency>
  <SummaryOfLoopLatency><blocks><TripCount>undef</TripCount><Latency>undef</Latency>
    <rows_columns><TripCount><range><min>1</min><max>64</max></range></TripCount>
      <Latency>70</Latency><PipelineII>2</PipelineII><PipelineDepth>7</PipelineDepth></rows_columns>
  </blocks></SummaryOfLoopLatency>
</PerformanceEstimates>
<AreaEstimates>
  <Resources><BRAM_18K>4</BRAM_18K><DSP48E>5</DSP48E><LUT>1200</LUT></Resources>
  <AvailableResources><DSP48E>9024</DSP48E></AvailableResources>
</AreaEstimates>
</profile>"""
COSIMULATION = "|  VHDL|  NA|  NA|  NA|  NA|\n|  Verilog|  {}|  950|  955|  960|  NA|\n"
ESTIMATE = {"cycles": 880, "dsp": 6, "loops": [{"name": "rows x columns", "interval": 1}]}


@pytest.fixture
def report(tmp_path, capsys):
    def run(synthesis=SYNTHESIS, status="Pass", *words):
        files = {
            "work/hls/syn/report/csynth.xml": synthesis,
            "work/hls/sim/report/scan_cosim.rpt": COSIMULATION.format(status),
            "report.json": json.dumps({"top": "scan", "estimate": ESTIMATE}),
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        status = main(["report", str(tmp_path), *words])
        return status, [
            " ".join(line.split()) for line in "".join(capsys.readouterr()).splitlines()
        ]

    return run


def test_vitis_figures_stand_beside_the_estimate(report):
    status, lines = report()
    assert status == 0
    assert {
        "clock period: 2.4 ns, target 3.33 ns",
        "cycles, synthesis 10~900 880",
        "cycles, co-simulation 960 880",
        "DSP 5 6 9024",
        "blocks - - - - -",
        "rows_columns 2 1 7 1~64 70",
    } <= set(lines)


def test_a_failed_cosimulation_fails_the_command(report):
    status, lines = report(SYNTHESIS, "Fail", "--json")
    assert status == 1
    assert json.loads("".join(lines))[0]["cosimulation"] == {"passed": False, "cycles": 960}


@pytest.mark.parametrize("text", [SYNTHESIS[:200], "<other/>"])
def test_a_broken_report_is_refused(report, text):
    status, lines = report(text)
    assert status == 1
    assert lines[0].endswith("[report]")


def test_a_folder_without_reports_is_refused(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 1
    assert "run `make synth`" in capsys.readouterr().err
