import pytest

from .reading import cases

ZEPHYR = "Test Script (Step-by-Step) - "


@pytest.mark.parametrize(
    "table",
    [
        "ID,Title,Steps,Expected Result,Steps (Step),Steps (Expected Result)\n"
        "1,Pay,,,Open,A form\n,,,,Send,A receipt\n2,Leave,Go,,,\n",
        f"Key,Name,{ZEPHYR}Step,{ZEPHYR}Expected Result,Test Script (BDD)\n"
        "1,Pay,Open,A form,\n,,Send,A receipt,\n2,Leave,,,Go\n",
        "TCID,Summary,Action,Expected Result\n"
        "1,Pay,Open,A form\n1,Pay,Send,A receipt\n2,Leave,Go,\n",
        "ID,Title,Test Step,Step Action,Step Expected\n"
        "1,Pay,,,\n,,1,Open,A form\n,,2,Send,A receipt\n2,Leave,1,Go,\n",
        "Test Case ID,Test Scenario,Test Steps,Expected Outcome\n"
        "1,Pay,1. Open,A form\n,,2. Send,A receipt\n2,Leave,Go,\n",
        "TCID;Test Summary;Action;Result\n1;Pay;Open;A form\n1;;Send;A receipt\n2;Leave;Go;Pass\n",
        "ID,Title,Step No,Test Steps,Expected Result\n"
        "1,Pay,1,Open,A form\n,,2,Send,A receipt\n2,Leave,1,Go,\n",
        "ID,Title,Step,Description,Expected Result\n"
        "1,Pay,1,Open,A form\n,,2,Send,A receipt\n2,Leave,1,Go,\n",
        "ID,Title,Step #,Step Details,Expected Results\n"
        "1,Pay,1,Open,A form\n,,2,Send,A receipt\n2,Leave,1,Go,\n",
        "ID,Title,Step No,Test Steps,Expected Result\n"
        "1,Pay,,,\n,,1,Open,A form\n,,2,Send,A receipt\n2,Leave,1,Go,\n",
    ],
    ids=lambda table: table.partition("\n")[0],
)
def test_a_row_for_each_step(table):
    read = cases(table)
    assert [(r.key, r.fields["title"]) for r in read.all] == [("1", "Pay"), ("2", "Leave")]
    assert read.values("steps") == [
        "1. Open\n   Expected result: A form\n2. Send\n   Expected result: A receipt",
        "Go",
    ]
    assert read.warnings == []


def test_steps_without_a_title_are_not_given_to_another_case():
    read = cases("ID,Title,Steps\n1,Pay,Open\n,,Walk\n2,,2. Run\n")
    assert read.values("steps") == ["Open"]
    assert len(read.warnings) == 2


def test_a_repeated_column_loses_no_step():
    assert cases("Title,Steps,Steps\nPay,,Open\nGo,A,B\n").values("steps") == ["Open", "A\nB"]


def test_a_description_is_the_title_where_there_is_no_other():
    (record,) = cases("TC ID,Test Case Description,Steps,Test Data\n1,Pay,Open,A card\n").records
    assert record.fields == {"title": "Pay", "steps": "Open\n\nTest data:\nA card"}


def test_qase_ids_and_testrail_priorities():
    (record,) = cases("v2.id,title,priority\n7,Pay,4 - Must Test\n").records
    assert (record.key, record.fields["priority"]) == ("7", "high")


@pytest.mark.parametrize("two", ["2", "02", "2.", "2.0", "Step 2"])
def test_step_numbers_tell_a_next_step_from_a_case_of_the_same_name(two):
    read = cases(f"ID,Title,Test Step,Step Action\n,Pay,1,Open\n,PAY,{two},Send\n,Pay,1,Go\n")
    assert read.values("steps") == ["1. Open\n2. Send", "Go"]


@pytest.mark.parametrize(
    ("table", "steps"),
    [
        ("Title,Mission,Goals\nRoam,Pay,Find faults", "Mission:\nPay\n\nGoals:\nFind faults"),
        ("Title,Steps (Step),Steps (Additional Info)\nPay,Go,Slowly", "Go\n\nNotes:\nSlowly"),
        ("Title,Steps,Action\nPay,Go,Retest", "Go"),
        ("title,steps_actions,steps_data\nPay,Go,A card", "Go\n\nTest data:\nA card"),
        (
            'title,steps_actions,steps_data,postconditions\nPay,Go,"1. """"",Paid',
            "Go\n\nPostconditions:\nPaid",
        ),
    ],
)
def test_the_other_texts_of_test_managers_are_kept(table, steps):
    assert cases(table).values("steps") == [steps]


def test_xrays_priority():
    assert cases("Test Summary,Test Priority\nPay,High").values("priority") == ["high"]
