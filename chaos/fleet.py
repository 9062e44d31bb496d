"""One fleet, as a process that can be killed: `python -m chaos.fleet KIND FOLDER SEED`."""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chaos.devices import KINDS, Witnessed
from chaos.journal import Journal
from core.identity.principal import GAME
from core.services import Services
from core.settings import Settings
from workers.simulator.device import Scenario
from workers.simulator.game import APP_ID

DEVICES = 6
# Once this file is in the folder, devices stop recording.
CALM = "calm"
GAME_TOKEN = "CHAOS_GAME_TOKEN"


def devices(services: Services, kind: str, folder: Path, seed: int, game_token: str) -> list[Witnessed]:
    scenario = Scenario(services, folder, "chaos", 10**7, False, seed, tokens={(GAME, APP_ID): game_token})
    return [KINDS[kind](scenario, number) for number in range(DEVICES)]


def main(kind: str, folder: Path, seed: int) -> None:
    journal, calm = Journal(folder), threading.Event()
    with ThreadPoolExecutor(DEVICES) as pool:
        fleet = devices(Services(Settings()), kind, folder, seed, os.environ[GAME_TOKEN])
        lives = [pool.submit(device.live, journal, calm) for device in fleet]
        while not (folder / CALM).exists():
            time.sleep(0.1)
        calm.set()
        for life in lives:
            life.result()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
