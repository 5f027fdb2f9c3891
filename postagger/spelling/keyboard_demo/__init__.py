"""The textbook demo of N-best Viterbi: decoding the keys that a clumsy typist intended."""
