import unittest
from datetime import date

from trial_period import days_left, needs_reminder


class TrialTest(unittest.TestCase):
    def test_new_trial_has_thirty_days(self) -> None:
        self.assertEqual(days_left(date(2024, 6, 10)), 30)

    def test_old_trial_has_none(self) -> None:
        self.assertEqual(days_left(date(2024, 1, 1)), 0)

    def test_reminder_is_due_near_the_end(self) -> None:
        self.assertTrue(needs_reminder(date(2024, 5, 13)))
