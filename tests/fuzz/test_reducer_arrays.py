"""A long array must stay a short pattern, or a finding's test would spell it out."""

from oopsieve.fuzz.reducer.declarations import zero_initial_values
from support import jvm_case_of


def offered(length):
    values = ", ".join(str(1 + index % 3) for index in range(length))
    program = jvm_case_of(f"object int[] o = {{{values}}}; static int[] a = o; void main() {{ }} run main();").program
    arrays = ([value.value for value in each.objects[0].values] for each in zero_initial_values(program))
    return [array for array in arrays if len(array) == length]


def test_only_a_short_array_is_zeroed_element_by_element():
    assert [1, 0, 3, 1] in offered(4)
    assert [2] * 300 in offered(300)
    assert all(array[6:] == array[:-6] for array in offered(300))
