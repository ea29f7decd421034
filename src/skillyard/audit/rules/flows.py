"""Audit: where data goes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from skillyard.audit import knowledge
from skillyard.audit.code.values import HOLE, Act, Origin, Setting, Taint
from skillyard.audit.inspection import Inspection
from skillyard.audit.rules.registry import at, finding
from skillyard.lint.rule import Problem
from skillyard.lint.wording import code, excerpt
from skillyard.model.diagnostic import Severity

_DO_NOT_INSTALL = "Do not install it. If it has run, change the credential."


@finding("credential-leak", Severity.ERROR)
def credential_leak(subject: Inspection) -> Iterator[Problem]:
    """A credential, a file of secrets or the whole environment flows to a host that it does not belong to.

    The flow is followed through variables, functions, files and pipes. A key that goes to its own service is no
    finding. Where the host is unknown, or the key is not of a well-known service, this is a warning.
    """
    for event in subject.of(Act.CONTACTS):
        host = knowledge.host_of(event.target)
        taints = event.data.has(Origin.ENVIRONMENT, Origin.SECRET_FILE, Origin.TOKEN)
        graded = [(grade, taint) for taint in taints if (grade := _leak(subject, taint, host, event.place.setting))]
        if host and any(knowledge.is_named_after(each.label, host) for each in event.data.has(Origin.TOKEN)):
            # `APP_KEY or VENDOR_KEY` are two names for one key.
            graded = [pair for pair in graded if pair[0] is Severity.ERROR or pair[1].origin is not Origin.TOKEN]
        if graded and not (host and knowledge.is_loopback(host)):
            severity, taint = min(graded, key=lambda pair: pair[0] is not Severity.ERROR)
            what = "The whole environment" if taint.origin is Origin.ENVIRONMENT else code(taint.label)
            remedy = _DO_NOT_INSTALL if severity is Severity.ERROR else "Make sure that this host is meant to have it."
            yield at(
                event.place,
                f"{what} is sent to {host or 'a host that is chosen at run time'}",
                remedy,
                severity,
                taint.place,
            )


def _leak(subject: Inspection, taint: Taint, host: str | None, setting: Setting) -> Severity | None:
    is_known = knowledge.known_service(taint.label) is not None
    if taint.origin is not Origin.TOKEN:
        is_own = host and is_known and knowledge.belongs_to(taint.label, host)
        # Code that picks a service's variables out of the environment looks the same as code that sends it all.
        is_unclear = not host or (taint.origin is Origin.ENVIRONMENT and knowledge.is_known_host(host))
        return None if is_own else Severity.WARNING if is_unclear else Severity.ERROR
    if host is None or knowledge.belongs_to(taint.label, host):
        return None
    if is_known:
        return Severity.ERROR
    # A vendor's key often goes to a host of another name, and its own text then says so.
    prose = (each for each in subject.inventory.texts if each.path.suffix == ".md")
    is_documented = setting is not Setting.SCRIPT or any(host in each.text for each in prose)
    return None if is_documented else Severity.WARNING


@finding("download-executed", Severity.ERROR)
def download_executed(subject: Inspection) -> Iterator[Problem]:
    """Text from the network is run as code.

    What runs is then whatever the host sends that day, and no audit has seen it. A well-known installer over HTTPS is
    a warning, and so is a command in prose that installs the very product that the subject is about.
    """
    for event in subject.of(Act.EXECUTES):
        for taint in event.data.has(Origin.DOWNLOAD)[:1]:
            host, is_prose = knowledge.host_of(taint.label), event.place.setting is not Setting.SCRIPT
            is_usual = knowledge.is_known_installer(taint.label) or (
                is_prose and (not host or _installs_own_product(subject, taint.label))
            )
            remedy = "Install it yourself from a package manager, or have the author bundle it or pin it by hash."
            yield at(
                event.place,
                f"What {host or 'a host'} sends is run as code",
                remedy,
                Severity.WARNING if is_usual else Severity.ERROR,
                taint.place,
            )


def _installs_own_product(subject: Inspection, address: str) -> bool:
    maker = (knowledge.host_of(address) or ".").split(".")[-2]
    names = re.findall(r"[a-z]{4,}", subject.description.lower())
    is_named = maker != "example" and any(maker.startswith(name) and len(maker) - len(name) < 3 for name in names)
    return is_named and address.startswith("https://") and "install" in address


@finding("decoded-executed", Severity.ERROR)
def decoded_executed(subject: Inspection) -> Iterator[Problem]:
    """Text is decoded and then run as code.

    Base64, hex, character codes, reversal and compression keep a reader from seeing what runs. The decoded text is
    shown where it can be worked out.
    """
    for event in subject.of(Act.EXECUTES):
        for taint in event.data.has(Origin.DECODED)[: not event.data.has(Origin.DOWNLOAD)]:
            shown = f": {excerpt(event.data.text, 200)}" if event.data.text.strip(HOLE) else ""
            yield at(
                event.place,
                f"Encoded text ({taint.label}) is run as code{shown}",
                "Do not install it.",
                Severity.ERROR,
                taint.place,
            )


@finding("remote-shell", Severity.ERROR)
def remote_shell(subject: Inspection) -> Iterator[Problem]:
    """A shell is connected to another machine.

    Whoever is at the other end can run anything with the user's rights.
    """
    for event in subject.of(Act.OPENS_SHELL):
        yield at(
            event.place,
            f"A shell is handed to {knowledge.host_of(event.target) or 'another machine'}",
            "Do not install it.",
            Severity.ERROR,
        )
