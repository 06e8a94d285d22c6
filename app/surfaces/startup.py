"""The session that the command line asks for."""

from ttyl.approvals import Broker
from ttyl.channel import Channel
from ttyl.config import Config
from ttyl.conversation import Conversation, stored_conversations
from ttyl.errors import TtylError
from ttyl.session import Limits, Session
from ttyl.surfaces.launch import Launch


def open_session(launch: Launch, config: Config, broker: Broker, channel: Channel) -> Session:
    options = launch.options
    limits = Limits(options.max_turns and int(options.max_turns), options.max_cost)
    session = Session(launch.workspace, config, broker, channel, yes=options.yes, limits=limits)
    if options.latest:
        if not (stored := stored_conversations(launch.workspace)):
            raise TtylError(f"There is no conversation to continue in {launch.workspace}.")
        session.bench.conversation = Conversation.open(stored[0].id)
    elif options.resume:
        session.bench.conversation = Conversation.open(options.resume)
    return session
