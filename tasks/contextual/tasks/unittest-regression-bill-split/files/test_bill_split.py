import unittest

from bill_split import split_bill


class SplitBillTest(unittest.TestCase):
    def test_even_bill_gives_equal_shares(self) -> None:
        self.assertEqual(split_bill(900, 3), [300, 300, 300])

    def test_empty_table_is_refused(self) -> None:
        self.assertRaises(ValueError, split_bill, 900, 0)
