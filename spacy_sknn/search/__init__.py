"""The components' compiled search: node stores, KD-trees and Viterbi. It knows nothing of text."""
