"""Run as a module by `threshold alert-test`. Its last line of output is the deliveries, as JSON."""

import json

from threshold_plugins import alerts

if __name__ == "__main__":
    deliveries = alerts.send("this is a test", ["Alerts about a bad night will arrive here. Nothing is wrong."])
    print(f"\n{json.dumps([vars(delivery) for delivery in deliveries])}")
