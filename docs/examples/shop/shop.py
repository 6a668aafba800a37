"""A till. `python shop.py 1200 800` prints the receipt for those prices, in cents."""

import sys


def shipping(subtotal):
    return 0 if subtotal >= 5000 else 495


def total(prices):
    return sum(prices) + shipping(sum(prices))


if __name__ == "__main__":
    prices = [int(price) for price in sys.argv[1:]]
    print(f"Shipping: {shipping(sum(prices)) / 100:.2f}")
    print(f"Total: {total(prices) / 100:.2f}")
    print("Thank you, and see you soon!")
