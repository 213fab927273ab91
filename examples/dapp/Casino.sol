// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

import {FHE, edeck, euint8} from "fheather/contracts/FHE.sol";

/// A die that nobody can steer, and a closed game of twenty-one for two, in which only the winner's name comes out.
/// Nothing is at stake. With stakes it would need a deadline, since a player who never stands stops the table.
contract Casino {
    using FHE for *;

    enum Stage { Seating, Playing, Showdown, Settled }

    struct Die {
        euint8 hidden;
        /// 0 until the roll is settled.
        uint8 face;
    }

    struct Seat {
        address player;
        /// A card c is of rank c / 4 + 1, from the ace to the king, and of suit c % 4.
        euint8[] cards;
        bool stands;
    }

    uint256 private constant MOST_CARDS = 5;

    mapping(address player => Die) public dice;

    Stage public stage;
    /// The seat that won, or 2 for a draw: hidden from the showdown on, and then in the clear.
    euint8 public hiddenWinner;
    uint8 public winner;
    Seat[2] private seats;
    edeck private deck;

    constructor(address executor) {
        FHE.setExecutor(executor);
    }

    function roll() external {
        Die storage die = dice[msg.sender];
        // A player who could roll again would settle only the faces that they like.
        require(euint8.unwrap(die.hidden) == 0 || die.face != 0, "Settle your last roll first.");
        (die.hidden, die.face) = (FHE.randEuint8(6), 0);
        die.hidden.allowPublic();
    }

    /// Anyone may bring the key holder's signature.
    function settleRoll(address player, uint8 value, bytes calldata signature) external {
        require(euint8.unwrap(dice[player].hidden) != 0, "There is no roll to settle.");
        dice[player].hidden.verifyReveal(value, signature);
        dice[player].face = value + 1;
    }

    function table() external view returns (Seat[2] memory) {
        return seats;
    }

    function sit() external {
        if (stage == Stage.Settled) {
            delete seats;
            stage = Stage.Seating;
        }
        require(stage == Stage.Seating, "The table is full.");
        require(seats[0].player != msg.sender, "You are seated already.");
        if (seats[0].player == address(0)) {
            seats[0].player = msg.sender;
            return;
        }
        (seats[1].player, stage, deck) = (msg.sender, Stage.Playing, FHE.shuffle(52));
        for (uint256 card = 0; card < 4; card++) give(seats[card % 2]);
    }

    function draw() external {
        Seat storage seat = ownSeat();
        require(seat.cards.length < MOST_CARDS, "Your hand is full.");
        give(seat);
    }

    function stand() external {
        ownSeat().stands = true;
        if (!seats[0].stands || !seats[1].stands) return;
        (euint8 first, euint8 second) = (score(seats[0]), score(seats[1]));
        hiddenWinner = FHE.select(first.eq(second), FHE.asEuint8(2), FHE.asEuint8(second.gt(first)));
        hiddenWinner.allowPublic();
        stage = Stage.Showdown;
    }

    function settleGame(uint8 value, bytes calldata signature) external {
        require(stage == Stage.Showdown, "There is no game to settle.");
        hiddenWinner.verifyReveal(value, signature);
        (winner, stage) = (value, Stage.Settled);
    }

    function ownSeat() private view returns (Seat storage seat) {
        seat = seats[msg.sender == seats[0].player ? 0 : 1];
        require(stage == Stage.Playing && seat.player == msg.sender && !seat.stands, "You are not playing.");
    }

    function give(Seat storage seat) private {
        euint8 card = deck.deal(seats[0].cards.length + seats[1].cards.length);
        card.allow(seat.player);
        seat.cards.push(card);
    }

    /// The sum of the ranks, or 0 above 21.
    function score(Seat storage seat) private returns (euint8 total) {
        total = FHE.asEuint8(uint8(seat.cards.length));
        for (uint256 card = 0; card < seat.cards.length; card++) total = total.add(seat.cards[card].div(4));
        return FHE.select(total.gt(21), FHE.asEuint8(0), total);
    }
}
