import unittest

from duration_text import parse_duration


class ParseDurationTest(unittest.TestCase):
    def test_single_part(self) -> None:
        self.assertEqual(parse_duration("45s"), 45)

    def test_parts_add_up(self) -> None:
        self.assertEqual(parse_duration("1h 30m"), 5400)

    def test_days(self) -> None:
        self.assertEqual(parse_duration("2d"), 172800)

    def test_words_are_refused(self) -> None:
        self.assertRaises(ValueError, parse_duration, "soon")
